import json

import numpy as np
import pytest
from scipy.stats import norm

from lipwright.evaluation import metrics
from lipwright.evaluation.opinion import QUESTIONS, opinion_scores
from lipwright.runtime.errors import LipwrightError


def test_word_accuracy_counts_every_kind_of_error():
    said = ["a", "b", "c", "d", "e"]
    assert metrics.word_accuracy(metrics.word_sums(said, ["a", "x", "c", "e", "f"])) == pytest.approx(40)
    assert metrics.word_accuracy(metrics.word_sums(said, [])) == 0


def test_mrd_is_equation_8():
    real = np.array([[2.0, -4.0], [0.0, 1.0]])
    assert metrics.mean(metrics.relative_distance_sums(real, np.array([[3, -2], [9, 3]]))) == pytest.approx(1)
    assert metrics.mean(metrics.relative_distance_sums(real, real * 1.25)) == pytest.approx(0.25)


def test_correlation_pools_clips_as_if_they_were_one():
    x, noise = np.random.default_rng(0).normal(size=(2, 50)) + np.arange(50) / 20
    sums = metrics.correlation_sums(x[:20], (x + noise)[:20]) + metrics.correlation_sums(x[20:], (x + noise)[20:])
    assert metrics.correlation(sums) == pytest.approx(np.corrcoef(x, x + noise)[0, 1])
    assert metrics.correlation(metrics.correlation_sums(x, 0 * x)) == 0


def test_psnr_and_ssim_have_their_known_values():
    flat, noise = np.full((64, 64), 100.0), np.random.default_rng(0).uniform(0, 255, (64, 64))
    assert metrics.psnr_db(metrics.square_error_sums(flat, flat + 25.5)) == pytest.approx(20)
    assert metrics.ssim(flat, flat / 2) == pytest.approx(0.8, abs=1e-3)
    assert metrics.ssim(noise, noise) == pytest.approx(1)
    assert metrics.ssim(noise, 255 - noise) < -0.9


def test_the_paired_interval_ignores_what_the_systems_share():
    shared, own = np.random.default_rng(0).normal(size=(2, 400))
    first, second = (np.column_stack([values, np.ones(400)]) for values in (100 * shared + own, 100 * shared))
    difference, *interval = metrics.paired_difference(metrics.mean, first, second)
    assert difference == pytest.approx(own.mean())
    assert interval == pytest.approx(norm.interval(0.95, own.mean(), own.std() / 20), abs=0.005)


@pytest.fixture
def rate(tmp_path):
    """Scores raters who each give two systems one mark, whatever the clip."""
    videos = {f"{system}{n}": {"clip": str(n), "system": system} for system in "ab" for n in range(3)}
    (tmp_path / "key.json").write_text(json.dumps({"study": "s", "videos": videos}))

    def rate(*marks, **changes):
        for rater, mark in enumerate(marks):
            ratings = {video: dict.fromkeys(QUESTIONS, mark["ab".index(video[0])]) for video in videos}
            saved = {"study": "s", "rater": rater, "ratings": ratings} | changes
            (tmp_path / f"{rater}.json").write_text(json.dumps(saved))
        return opinion_scores(tmp_path / "key.json", tmp_path)

    return rate


def test_opinion_intervals_reflect_how_raters_differ(rate):
    assert rate((5, 2))[0].interval is None
    scores = {score.system: score for score in rate((5, 2), (3, 2)) if score.question == "clearness"}
    assert scores["a"][2:] == ([0, 0, 3, 0, 3], 4.0, (3.0, 5.0), 2)
    assert scores["b"][2:] == ([0, 6, 0, 0, 0], 2.0, (2.0, 2.0), 2)


@pytest.mark.parametrize(
    ("mark", "changes", "message"),
    [
        (6, {}, "whole numbers from 1 to 5"),
        (3, {"study": "t"}, "another report"),
        (3, {"rater": "same"}, "the same rater"),
        (3, {"ratings": []}, "not a file saved by"),
        (3, {"ratings": {}}, "no ratings"),
    ],
)
def test_unsound_ratings_are_refused(rate, mark, changes, message):
    with pytest.raises(LipwrightError, match=message):
        rate((mark, 3), (3, 3), **changes)
