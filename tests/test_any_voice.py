"""A mouth driven by someone else's speech: range, closures, held vowels, strength, and the footage report."""

import logging
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import Scene, mouth, r, scene, speech, wav
from scipy.signal import lfilter

import lipwright
from lipwright.corpus.discovery import find_clips
from lipwright.corpus.training_set import build_training_set
from lipwright.face.geometry import LIP_OPENING, LIP_WIDTH
from lipwright.methods.default import DefaultMethod
from lipwright.methods.segments import training_segments
from lipwright.motion.adaptation import fit_adaptation
from lipwright.motion.articulators import ARTICULATORS, BILABIAL, LABIODENTAL
from lipwright.motion.dynamics import DynamicsOptions, with_closures

METHOD = DefaultMethod.with_prior()


def targets(avatar, samples):
    return avatar.trajectory().of_whole(samples, np.arange(len(samples) // 320) / 50)


@pytest.fixture(scope="module")
def training(sample):
    return build_training_set(find_clips(sample / "footage", transcripts=False)[:6], METHOD)


@pytest.fixture(scope="module")
def talk(sample):
    return scene(sample / "footage/01.mp4") + scene(sample / "footage/02.mp4")


def test_only_the_persons_own_voice_is_taken_for_theirs(avatar, sample, recordings):
    def similarity(path):
        heard = METHOD.analyse([speech(path)])
        return np.average(avatar.model.mouth.own_voice.similarity(heard), weights=heard.speech)

    assert similarity(sample / "new.flac") > 0.9
    assert max(map(similarity, (recordings / "audio").glob("*.ogg"))) < 0.2


def test_another_voice_moves_the_lips_as_the_typical_mouth_does(avatar, recordings):
    samples = speech(min((recordings / "audio").glob("*.ogg")))
    made, typical = targets(avatar, samples), METHOD.analyse([samples])
    speaking = typical.speech[: len(made)] > 0.5
    for column in (LIP_OPENING, LIP_WIDTH):
        assert r(made.measures[speaking, column], typical.measures[: len(made)][speaking, column]) > 0.9


@pytest.mark.parametrize("disturbance", ["shout", "someone else", "laugh"])
def test_what_is_not_the_persons_ordinary_speech_does_not_set_their_range(training, disturbance):
    def unit(tracks):
        return fit_adaptation(training_segments(replace(training, tracks=tracks))).opening_unit

    tracks = list(training.tracks)
    for number in (0, 1):
        measures = tracks[number].targets.measures.copy()
        laugh = 0.25 + 0.05 * np.sin(np.arange(len(measures)))
        changed = {"shout": 2.5 * measures[:, LIP_OPENING], "someone else": 0, "laugh": laugh}
        measures[:, LIP_OPENING] = changed[disturbance]
        tracks[number] = replace(tracks[number], targets=replace(tracks[number].targets, measures=measures))
    assert unit(tracks) == pytest.approx(unit(training.tracks), rel=0.08)


@pytest.mark.parametrize(("articulator", "least"), [(BILABIAL, 0), (LABIODENTAL, 0.02), (None, 0.035)])
def test_the_dbn_decides_how_far_a_dip_shuts_the_lips(articulator, least):
    opening, posteriors = 0.1 - 0.065 * np.hanning(11).clip(0, 0.9) / 0.9, np.zeros((11, len(ARTICULATORS)))
    if articulator is not None:
        posteriors[4:7, articulator] = 1
    made = with_closures(opening, 0.05, posteriors, np.ones(11), DynamicsOptions())
    assert np.sort(made)[:2] == pytest.approx(least, abs=1e-6)
    assert made[[0, 1, 9, 10]] == pytest.approx(opening[[0, 1, 9, 10]])


@pytest.mark.parametrize(("pitch_hz", "vibrato"), [(110, 0), (240, 0.03)])
def test_a_held_or_sung_vowel_keeps_the_mouth_open(avatar, pitch_hz, vibrato):
    time_s = np.arange(48000) / 16000
    phase = np.cumsum(pitch_hz * (1 + vibrato * np.sin(2 * np.pi * 5.5 * time_s))) / 16000
    sound = phase % 1 - 0.5 + np.random.default_rng(0).normal(0, 0.005, len(phase))
    for centre_hz, width_hz in ((750, 90), (1200, 110), (2600, 160), (3400, 250)):  # "ah"
        radius = np.exp(-np.pi * width_hz / 16000)
        sound = lfilter([1], [1, -2 * radius * np.cos(2 * np.pi * centre_hz / 16000), radius**2], sound)
    opening = targets(avatar, np.pad(0.3 * sound / np.abs(sound).max(), 8000).astype(np.float32)).lip_opening
    assert opening[35:165].min() > 0.04


def test_strength_scales_the_articulation_and_keeps_closures(avatar, sample, tmp_path):
    def opening(strength):
        [made] = lipwright.render(avatar, sample / "new.flac", tmp_path / f"{strength}.mp4", strength=strength)
        return mouth(made.path)[:, LIP_OPENING]

    still, half, usual, more = map(opening, (0, 0.5, 1, 1.4))
    assert still.max() < 0.02 and more.min() < 0.01
    assert (half.std() / usual.std(), more.std() / usual.std()) == pytest.approx((0.5, 1.4), abs=0.15)


def test_strength_reaches_dub_and_live_sessions_and_is_bounded(avatar, sample, tmp_path):
    video, sound = sample / "footage/01.mp4", sample / "new.flac"
    assert mouth(lipwright.dub(video, sound, tmp_path / "o.mp4", strength=0).path)[:, LIP_OPENING].max() < 0.02
    still, idle = lipwright.Session(avatar, strength=0), lipwright.Session(avatar)
    still.push(speech(sound))
    assert all(np.array_equal(still.pull().pixels, idle.pull().pixels) for _ in range(25))
    for strength in (-1, 3, np.nan):
        with pytest.raises(lipwright.LipwrightError, match="from 0 to 2"):
            lipwright.render(avatar, sound, tmp_path / "no.mp4", strength=strength)


@pytest.mark.parametrize("late_s", [-1.9, 0.8])
def test_a_large_offset_is_found_and_named(talk, tmp_path, caplog, late_s):
    caplog.set_level(logging.INFO)
    clips = [talk._replace(sound=np.roll(talk.sound, round(16000 * shift_s))) for shift_s in (0, late_s)]
    usual, shifted = (lipwright.train(clip.write(tmp_path / f"{n}.mp4")).training for n, clip in enumerate(clips))
    assert shifted.offset_ms - usual.offset_ms == pytest.approx(1000 * late_s, abs=21)
    assert ("ms late" if late_s > 0 else "ms early") in caplog.text and "poor" not in caplog.text


def test_looping_footage_adds_neither_length_nor_score(talk, tmp_path, caplog):
    once = lipwright.train(talk.write(tmp_path / "once.mp4")).training
    caplog.clear()
    looped = lipwright.train(Scene(talk.pictures * 5, np.tile(talk.sound, 5)).write(tmp_path / "loop.mp4")).training
    assert looped.footage_s < 1.5 * once.footage_s and "short" in caplog.text
    assert looped.held_out_r == pytest.approx(once.held_out_r, abs=0.05)


def test_blurred_footage_is_called_so_and_sharp_footage_is_not(talk, tmp_path, caplog):
    lipwright.train(talk.write(tmp_path / "sharp.mp4"))
    assert "blurred" not in caplog.text and "seldom open" not in caplog.text
    lipwright.train(talk.mapped(lambda picture, _: cv2.GaussianBlur(picture, (0, 0), 3)).write(tmp_path / "soft.mp4"))
    assert "blurred" in caplog.text


def test_footage_with_few_open_mouths_is_called_so(avatar, sample, tmp_path, caplog):
    sound = wav(tmp_path / "speech.wav", np.tile(speech(sample / "new.flac"), 2))
    [mumbled] = lipwright.render(avatar, sound, tmp_path / "mumbled.mp4", strength=0.2)
    lipwright.train(mumbled.path)
    assert "seldom open" in caplog.text
