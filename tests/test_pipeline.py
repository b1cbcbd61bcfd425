"""Training and rendering, checked against the generated sample's known articulator tracks."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scenes import Scene, changes, mouth, r, scene, speech, wav

import lipwright
from lipwright import LipwrightError
from lipwright.corpus.discovery import find_clips
from lipwright.face.geometry import JAW_DROP, LIP_OPENING, LIP_WIDTH
from lipwright.media.container import probe
from lipwright.media.frame import planes
from lipwright.media.video import read_format, read_frames
from lipwright.motion.acoustic_model import AcousticModel
from lipwright.motion.open_vocabulary import hint_from
from lipwright.motion.prior_file import load_prior
from lipwright.speech import encoder
from lipwright.speech.encoder import Chunking
from lipwright.speech.units import SILENT_UNIT

articulation = AcousticModel(load_prior())


@pytest.fixture(scope="module")
def truth(sample):
    return np.load(sample / "truth.npz")["new"]


def openings(avatar, samples, chunk=10**9, **options):
    trajectory = avatar.trajectory(**options)
    for start in range(0, len(samples), chunk):
        trajectory.push(samples[start : start + chunk])
    trajectory.finish()
    return trajectory.at(np.arange(len(samples) // 640) / 25).lip_opening


def test_a_new_sentence_moves_the_lips_and_jaw_as_they_really_moved(avatar, sample, truth, tmp_path):
    [result] = lipwright.render(avatar, sample / "new.flac", tmp_path / "out.mp4")
    seen = mouth(result.path)
    assert len(seen) == len(truth)
    assert r(seen[:, LIP_OPENING], truth["lip_opening"]) > 0.85
    assert r(seen[:, LIP_WIDTH], truth["lip_width"]) > 0.8
    assert r(seen[:, JAW_DROP], truth["jaw"]) > 0.7
    assert "Synthetic" in probe(result.path).comment


def test_the_papers_method_follows_the_sound_and_compensation_sharpens(paper_avatar_file, sample, truth, tmp_path):
    [whole] = lipwright.render(paper_avatar_file, sample / "new.flac", tmp_path / "face.mp4")
    assert r(mouth(whole.path)[:, LIP_OPENING], truth["lip_opening"]) > 0.75
    detail = {}
    for compensation in (False, True):
        path = tmp_path / f"{compensation}.mp4"
        lipwright.render(paper_avatar_file, sample / "new.flac", path, mouth_only=True, compensation=compensation)
        lumas = np.array([planes(frame.pixels)[0] for frame in read_frames(path)], float)
        assert lumas.shape == (len(truth), 64, 64)
        detail[compensation] = np.diff(lumas, 2, axis=1).std()
    assert detail[True] > 1.3 * detail[False]


def test_silence_onto_talking_footage_stills_the_lips_and_jaw(avatar, sample, tmp_path):
    video = sample / "footage/07.mp4"
    [result] = lipwright.render(
        avatar, wav(tmp_path / "s.wav", np.zeros(160_000)), tmp_path / "o.mp4", onto=video, quality="lossless"
    )
    before, after = mouth(video), mouth(result.path)
    assert len(after) == 250 and result.overrun_s == pytest.approx(10 - len(before) / 25)
    assert after[:, LIP_OPENING].max() < 0.02
    assert after[:, JAW_DROP].std() < 0.35 * before[:, JAW_DROP].std()
    assert not changes(video, result.path)[:, :150].any(), "nothing above the cheeks is touched"


def test_no_frame_is_dropped_and_the_mouth_rests_once_the_sound_ends(avatar, sample, tmp_path):
    rate = Fraction(30000, 1001)
    video = scene(sample / "footage/07.mp4").write(tmp_path / "ntsc.mp4", rate)
    short = wav(tmp_path / "short.wav", speech(sample / "new.flac")[:19200])
    [result] = lipwright.render(avatar, short, tmp_path / "o.mp4", onto=video)
    assert [f.time_s for f in read_frames(result.path)] == pytest.approx([f.time_s for f in read_frames(video)])
    assert read_format(result.path)[0].rate == rate and not result.overrun_s
    opening = mouth(result.path)[:, LIP_OPENING]
    assert opening[:36].max() > 0.05 > 0.02 > opening[44:].max()


def test_the_avatars_footage_loops_without_a_jump(avatar, tmp_path):
    [result] = lipwright.render(
        avatar, wav(tmp_path / "s.wav", np.zeros(160_000)), tmp_path / "o.mp4", quality="lossless"
    )
    tops = np.array([planes(frame.pixels)[0][:150] for frame in read_frames(result.path)], np.int16)
    steps = np.abs(np.diff(tops, axis=0)).mean(axis=(1, 2))
    assert len(steps) > 2 * len(avatar.loop.video)
    assert steps.max() == steps[: len(avatar.loop.video) - 1].max()


def noises():
    rng, time_s = np.random.default_rng(1), np.arange(64000) / 16000
    notes = sum(np.sin(2 * np.pi * f * k * time_s) / k for f in (196, 247, 294) for k in (1, 2, 3))
    claps = np.convolve(
        (rng.random(64000) < 0.004) * rng.normal(size=64000),
        rng.normal(size=200) * np.exp(-np.arange(200) / 40),
        "same",
    )
    return {
        "room": np.cumsum(rng.normal(size=64000)) % 1 * 1e-3,
        "music": 0.1 * notes * np.exp(-3 * (time_s % 0.5)),
        "applause": 0.05 * claps,
    }


@pytest.mark.parametrize("kind", ["room", "music", "applause"])
def test_the_mouth_rests_in_sound_that_is_not_speech(avatar, kind):
    assert openings(avatar, noises()[kind].astype(np.float32)).max() < 0.02


def test_the_trajectory_ignores_level_and_chunk_size(avatar, sample):
    samples = np.tile(speech(sample / "new.flac"), 3)
    whole = openings(avatar, samples)
    assert np.array_equal(whole, openings(avatar, samples, chunk=777))
    assert r(whole, openings(avatar, samples / 100)) > 0.995
    assert r(whole, openings(avatar, samples, chunking=Chunking(4, 10))) > 0.93


def test_the_lips_leave_silence_before_the_sound_does(avatar, sample):
    heard = articulation(speech(sample / "new.flac"))
    sound_starts, lips_start = (
        np.argmax(p < 0.5)
        for p in (heard.units[:, SILENT_UNIT], heard.lips[:, load_prior().bigram.inventory.lip_values.index("rest")])
    )
    assert 3 <= sound_starts - lips_start <= 20


def test_a_hint_sways_what_is_heard_in_noise(avatar, sample):
    clean = speech(sample / "new.flac")
    noisy = clean + np.random.default_rng(0).normal(0, 1.5 * clean.std(), len(clean)).astype(np.float32)
    said = articulation(clean).units.argmax(axis=1)
    plain, hinted = (articulation(noisy, hint).units for hint in ((), hint_from((sample / "new.txt").read_text())))
    assert hinted[np.arange(len(said)), said].mean() > plain[np.arange(len(said)), said].mean()


def test_sounds_that_the_footage_never_showed_still_close_the_lips(avatar, recordings):
    # Digits have no p, b or m. GRID's "bin" and "place" begin with one.
    for clip in sorted((recordings / "grid-s1/dev").glob("[bp]*.mp4"))[::12]:
        first_word = clip.with_suffix(".align").read_text().split("\n")[1].split()
        start = int(first_word[0]) // 1000
        opening = openings(avatar, speech(clip))
        assert opening[start - 1 : start + 4].min() < 0.015 < 0.04 < opening[start + 2 : start + 9].max()


@pytest.mark.parametrize("late_ms", [-120, 120])
def test_the_footages_own_offset_is_removed(avatar, sample, truth, tmp_path, late_ms):
    clips = []
    for path in sorted((sample / "footage").glob("*.mp4"))[:4]:
        clips.append(lipwright.Clip(path, wav(tmp_path / f"{path.stem}.wav", np.roll(speech(path), 16 * late_ms))))
    shifted = lipwright.train(clips)
    assert shifted.training.offset_ms - avatar.training.offset_ms == pytest.approx(late_ms, abs=11)
    assert r(openings(shifted, speech(sample / "new.flac")), truth["lip_opening"]) > 0.85


def test_the_papers_method_finds_the_offset_without_the_speech_encoder(sample, tmp_path, monkeypatch):
    monkeypatch.setattr(encoder, "encode", lambda *_: pytest.fail("the encoder ran"))
    clips = [
        clip._replace(sound=wav(tmp_path / f"{clip.video.stem}.wav", np.roll(speech(clip.video), 16 * 120)))
        for clip in find_clips(sample / "footage", transcripts=True)[:4]
    ]
    assert lipwright.train(clips, method="paper").training.offset_ms == pytest.approx(120, abs=40)  # a frame


def test_two_seconds_lean_on_the_prior_and_warn(sample, truth, tmp_path, caplog):
    avatar = lipwright.train(scene(sample / "footage/01.mp4", 50).write(tmp_path / "short.mp4"))
    assert "short" in caplog.text
    prior_alone = r(articulation(speech(sample / "new.flac")).measures[::2, LIP_OPENING], truth["lip_opening"])
    assert r(openings(avatar, speech(sample / "new.flac")), truth["lip_opening"]) > prior_alone - 0.05
    assert abs(avatar.training.offset_ms) <= 60


def test_footage_whose_lips_do_not_follow_its_sound_is_called_poor(sample, tmp_path, caplog):
    one, other = (scene(sample / f"footage/0{n}.mp4").pictures[15:75] for n in (1, 2))
    sound = np.concatenate([scene(sample / f"footage/0{n}.mp4").sound[9600:48000] for n in (5, 6)])
    lipwright.train(Scene(one + other, sound).write(tmp_path / "dubbed.mp4"))
    assert "poor" in caplog.text


def test_the_papers_method_refuses_an_unknown_word(sample, tmp_path):
    shutil.copy(sample / "footage/01.mp4", tmp_path)
    (tmp_path / "01.txt").write_text("one two three four fivvix six seven")
    with pytest.raises(LipwrightError, match=r"01\.txt.*fivvix"):
        lipwright.train(tmp_path, method="paper")
    assert lipwright.train(tmp_path).model.words


def test_a_batch_resumes_and_goes_on_past_a_bad_item(avatar, sample, tmp_path):
    samples, lines, out = speech(sample / "new.flac"), tmp_path / "lines", tmp_path / "out"
    lines.mkdir()
    wav(lines / "a.wav", samples[:8000])
    (lines / "b.wav").write_bytes(b"not sound")
    with pytest.raises(LipwrightError, match="1 of 2"):
        lipwright.render(avatar, lines, out)
    made = (out / "a.mp4").stat().st_ino
    wav(lines / "b.wav", samples[8000:16000])
    assert [result.path.name for result in lipwright.render(avatar, lines, out)] == ["a.mp4", "b.mp4"]
    assert (out / "a.mp4").stat().st_ino == made

    other = replace(avatar, training=replace(avatar.training, footage_s=1.0))
    for who, options in [(avatar, {"quality": "draft"}), (other, {})]:
        with pytest.raises(LipwrightError, match="2 of 2"):
            lipwright.render(who, lines, out, **options)
    wav(lines / "a.wav", samples[:9000])
    with pytest.raises(LipwrightError, match="1 of 2"):
        lipwright.render(avatar, lines, out)


def test_the_demo_and_info_commands(avatar_file, truth, tmp_path):
    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "lipwright", *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
        )

    said = run("demo").stderr
    assert "generated" in said and "Held-out score" in said
    assert r(mouth(tmp_path / "lipwright-demo.mp4")[:, LIP_OPENING], truth["lip_opening"]) > 0.88
    facts = json.loads(run("info", avatar_file, "--json").stdout)
    assert (facts["method"], facts["clips"], facts["picture"]) == ("default", 4, "384x384 at 25 fps")
