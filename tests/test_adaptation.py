"""What is learned of one person, beyond the prior."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import r, speech

from lipwright.face.geometry import LIP_WIDTH
from lipwright.motion.acoustic_model import AcousticModel
from lipwright.motion.own_voice import fit_regression
from lipwright.motion.prior_file import load_prior
from lipwright.motion.segment import TrainingSegment
from lipwright.motion.sync import own_lead_s
from lipwright.motion.targets import MOUTH_DIMENSIONS, MouthTargets


@pytest.fixture(scope="module")
def heard(sample):
    return [AcousticModel(load_prior())(speech(path)) for path in sorted((sample / "footage").glob("*.mp4"))[:6]]


def segment(articulation, columns):
    targets = np.zeros((len(articulation.units), MOUTH_DIMENSIONS), np.float32)
    for column, values in columns.items():
        targets[:, column] = values
    return TrainingSegment(articulation, np.arange(0, len(targets), 2) / 50, MouthTargets.from_vectors(targets[::2]))


def test_a_planted_movement_is_learned(heard):
    def widening_on_n(articulation):
        return np.convolve(articulation.units[:, load_prior().bigram.inventory.of_phone["N"][0]], np.hanning(7), "same")

    *segments, new = [segment(one, {LIP_WIDTH: widening_on_n(one)}) for one in heard]
    regression, _ = fit_regression(segments)
    assert r(new.articulation.measures[::2, LIP_WIDTH], new.targets.measures[:, LIP_WIDTH]) < 0.4
    assert (
        r(regression.predict(new.articulation, new.times_s).measures[:, LIP_WIDTH], new.targets.measures[:, LIP_WIDTH])
        > 0.85
    )


def test_noise_is_not_learned_nor_scored_as_if_it_were(heard):
    rng = np.random.default_rng(0)
    segments = [segment(one, {MOUTH_DIMENSIONS - 1: rng.normal(size=len(one.units))}) for one in heard]
    regression, held_out = fit_regression(segments)
    assert (
        abs(r(held_out.appearance[:, -1], np.concatenate([one.targets.appearance[:, -1] for one in segments]))) < 0.15
    )
    assert regression.predict(segments[0].articulation, segments[0].times_s).appearance[:, -1].std() < 0.15


@pytest.mark.parametrize(
    ("offset_ms", "rate", "kept_ms"),
    [(10, 25, 10), (130, 25, 10), (-90, 25, -10), (100, 30, 0), (20, 25, 0), (-100, 25, 0), (50, 10, 8.3)],
)
def test_whole_frames_of_offset_are_the_recordings_and_the_rest_is_the_persons(offset_ms, rate, kept_ms):
    assert 1000 * own_lead_s(offset_ms / 1000, rate) == pytest.approx(kept_ms, abs=0.1)


def test_a_persons_lead_makes_their_lips_move_sooner(avatar, heard):
    usual, sooner = (
        replace(avatar.model.mouth, lead_s=lead_s).predict(heard[0], slice(10, 100)) for lead_s in (0, 0.02)
    )
    assert sooner.lip_opening[:-1] == pytest.approx(usual.lip_opening[1:], abs=1e-4)
