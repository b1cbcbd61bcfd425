import re
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import lipwright
from lipwright.face.geometry import LIP_OPENING
from lipwright.media.sound import read_sound
from lipwright.renderer.live import chunking_within
from lipwright.synthesis.compositor import Compositor

SHUT = 0.01


def speech(sample, rate=16000, seconds=1.6):
    sound = np.concatenate(list(read_sound(sample / "new.flac", rate=rate, layout="mono")), axis=1)[0]
    return (sound[: round(seconds * rate)].clip(-1, 0.999) * 32768).astype(np.int16)


def spoken(session, chunks):
    frames = []
    for chunk in chunks:
        session.push(chunk)
        frames += session.frames()
    session.end_utterance()
    return [*frames, *session.frames()]


def at_rate(avatar, numerator, denominator=1):
    picture = replace(avatar.loop.format, rate_numerator=numerator, rate_denominator=denominator)
    return replace(avatar, loop=replace(avatar.loop, video=replace(avatar.loop.video, format=picture)))


@pytest.fixture
def openings(monkeypatch):
    """The lip opening of each frame that is drawn."""
    seen, draw = [], Compositor.draw

    def watched(self, exemplars, measures, faces, frames):
        seen.extend(measures[:, LIP_OPENING])
        return draw(self, exemplars, measures, faces, frames)

    monkeypatch.setattr(Compositor, "draw", watched)
    return seen


def pull_until_open(session, openings):
    frames = [session.pull()]
    while openings[-1] < 6 * SHUT:
        frames.append(session.pull())
        assert frames[-1].utterance is not None
    return frames


def test_chunk_size_and_sample_type_make_no_difference(avatar, sample):
    sound = speech(sample, 22050, 1.2)
    data, cuts = sound.tobytes(), np.sort(np.random.default_rng(0).integers(0, len(sound), 40))
    ways = [[sound], np.split(sound / 32768, [0, 1, *cuts]), [data[i : i + 883] for i in range(0, len(data), 883)]]
    whole, *others = (spoken(lipwright.Session(avatar, rate=22050), chunks) for chunks in ways)
    assert len(whole) == 1.2 * avatar.loop.format.rate + 3
    for frames in others:
        assert np.array_equal([f.pixels for f in frames], [f.pixels for f in whole])
        assert np.array_equal(np.concatenate([f.sound for f in frames])[: len(sound)] * 32768, sound)


def test_the_mouth_follows_the_offline_one_on_time(avatar, sample, openings):
    session, offline = lipwright.Session(avatar, rate=44100), avatar.trajectory()
    openings.clear()
    frames = spoken(session, [speech(sample, 44100, 3)])
    offline.push(speech(sample, seconds=3) / 32768)
    offline.finish()
    wanted = offline.at(np.array([frame.time_s for frame in frames])).lip_opening
    early, on_time, late = (np.corrcoef(np.roll(openings, shift), wanted)[0, 1] for shift in (-1, 0, 1))
    assert on_time > max(early, late, 0.9)


@pytest.mark.parametrize("look_ahead_ms", [120, 137.5, 200, 320])
def test_the_look_ahead_is_the_whole_wait(avatar, look_ahead_ms):
    session, wait = lipwright.Session(avatar, look_ahead_ms=look_ahead_ms), int(16 * look_ahead_ms)
    session.push(np.zeros(wait - 1))
    assert not list(session.frames())
    session.push(np.zeros(2))
    assert [frame.time_s for frame in session.frames()] == [0]

    trajectory = avatar.trajectory(chunking_within(look_ahead_ms / 1000))
    trajectory.push(np.zeros(wait - 64, np.float32))  # less what a resampler may hold back
    for ms in range(200):
        assert trajectory.known_s >= ms / 1000
        trajectory.push(np.zeros(16, np.float32))


def test_sound_stays_with_its_frames_when_they_hold_no_whole_number_of_samples(avatar):
    session = lipwright.Session(at_rate(avatar, 30000, 1001), rate=11025)
    frames = [session.pull() for _ in range(40)]
    starts = np.cumsum([0, *(len(frame.sound) for frame in frames[:-1])])
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) * 1001 / 30000)
    assert starts == pytest.approx([frame.time_s * 11025 for frame in frames], abs=0.5)


def test_idling_moves_with_the_mouth_shut_and_eases_into_speech(avatar, sample, openings):
    session, sound = lipwright.Session(avatar), speech(sample)
    idle = [session.pull() for _ in range(8)]
    assert all(frame.utterance is None and not frame.sound.any() for frame in idle)
    assert max(openings) < SHUT and (idle[0].pixels != idle[-1].pixels).any()

    session.push(sound)
    vowel = sum(len(frame.sound) for frame in pull_until_open(session, openings))
    session = lipwright.Session(avatar)
    openings.clear()
    spoken(session, [sound[vowel : vowel + 4000]])
    assert openings[0] < 0.6 * max(openings[:4]) and max(openings[:4]) > 3 * SHUT
    assert openings[-1] < SHUT


def test_a_stall_rests_the_mouth_and_loses_no_sound(avatar, sample, openings):
    session, sound = lipwright.Session(avatar), speech(sample)
    session.push(sound[:16000])
    frames = [session.pull() for _ in range(25)]
    assert frames[-1].utterance is None and openings[-1] < SHUT < max(openings)
    frames += spoken(session, [sound[16000:]])
    assert np.array_equal(np.concatenate([f.sound for f in frames if f.utterance == 0]) * 32768, sound)
    assert np.diff([frame.time_s for frame in frames]) == pytest.approx(1 / 25)


def test_interrupt_drops_the_queue_and_shuts_the_mouth(avatar, sample, openings):
    session, sound = lipwright.Session(avatar), speech(sample)
    for _ in range(2):
        session.push(sound)
        session.end_utterance()
    played_s = len(pull_until_open(session, openings)) / 25
    assert session.interrupt() == pytest.approx((0, played_s, 3.2 - played_s))
    closing = list(session.frames())
    assert len(closing) == 3 and not any(frame.sound.any() for frame in closing)
    assert openings[-4] > openings[-3] > openings[-2] > SHUT > openings[-1]
    assert session.interrupt() == (None, 0, 0)
    assert spoken(session, [sound[:100]])[0].utterance == 2


@pytest.mark.parametrize(("rate", "frames"), [(25, 3), (60, 7)])
def test_the_mouth_takes_as_long_to_shut_at_any_frame_rate(avatar, sample, rate, frames):
    session = lipwright.Session(at_rate(avatar, rate))
    assert sum(frame.utterance is None for frame in spoken(session, [speech(sample, seconds=0.3)])) == frames


def test_utterances_queue_in_order_however_short(avatar):
    session = lipwright.Session(avatar)
    for samples in (1, 0, 1280, 641):
        session.push(np.full(samples, np.nan))
        session.end_utterance()
    marks = [(frame.utterance, frame.last) for frame in session.frames()]
    assert marks == [(0, True), (1, False), (1, True), (2, False), (2, True), *[(None, False)] * 3]


def test_one_thread_pulls_while_another_pushes(avatar, sample):
    session, sound, frames = lipwright.Session(avatar), speech(sample, seconds=1), []
    pusher = threading.Thread(target=lambda: (*map(session.push, np.split(sound, 2000)), session.end_utterance()))
    pusher.start()
    while not (frames and frames[-1].last):
        frames.append(session.pull())
    pusher.join()
    assert np.array_equal(np.concatenate([f.sound for f in frames if f.utterance == 0]) * 32768, sound)


def test_the_queue_is_bounded(avatar):
    session = lipwright.Session(avatar, rate=8000)
    session.push(np.zeros(299 * 8000, np.int16))
    with pytest.raises(lipwright.LipwrightError, match="at most 300 s"):
        session.push(np.zeros(8001, np.int16))
    assert session.interrupt().dropped_s == 299
    with pytest.raises(lipwright.LipwrightError, match="1000 utterances"):
        for _ in range(1001):
            session.push(np.zeros(1))
            session.end_utterance()


def test_bad_input_is_refused(avatar, paper_avatar_file):
    with pytest.raises(lipwright.LipwrightError, match="default-method avatar"):
        lipwright.Session(paper_avatar_file)
    for options in ({"rate": 0}, {"look_ahead_ms": 20}, {"look_ahead_ms": np.nan}):
        with pytest.raises(lipwright.LipwrightError, match="must be from"):
            lipwright.Session(avatar, **options)
    session = lipwright.Session(avatar)
    for sound in (np.zeros((100, 2)), np.zeros(100, np.int32), "hello"):
        with pytest.raises(lipwright.LipwrightError, match="one channel of floats or int16"):
            session.push(sound)


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not on PATH")
def test_the_recipe_for_a_talking_assistant(avatar_file, openings):
    page, recipe, shown = (Path(__file__).parents[1] / "docs" / "live.md").read_text("utf-8"), {}, []
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], recipe)
    assert recipe["converse"](avatar_file, lambda picture, sound: shown.append((picture.shape, sound.any()))) == 1
    assert len(shown) == 70 and shown[5][0][2] == 3 and shown[5][1] and not shown[-1][1]
    assert max(openings) > 4 * SHUT and openings[-1] < SHUT
