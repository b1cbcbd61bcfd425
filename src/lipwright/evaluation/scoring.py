"""Scoring one clip: the drawn mouth, and a frozen one, against the real."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lipwright.avatar.avatar import Avatar
from lipwright.evaluation import metrics
from lipwright.evaluation.resynthesis import MeasuredVideo, Picture
from lipwright.face.normalisation import exposure
from lipwright.media.frame import planes

Sums = dict[str, np.ndarray]
"""For each metric, (2, sums): the avatar's, then the frozen mouth's."""
Scores = dict[str, dict[str, float]]


class ReportedMetric(NamedTuple):
    label: str
    compute: metrics.Metric
    decimals: int
    better: str


METRICS = {
    "word_accuracy": ReportedMetric("Word accuracy (%)", metrics.word_accuracy, 1, "higher"),
    "opening_r": ReportedMetric("Lip-opening correlation", metrics.correlation, 3, "higher"),
    "feature_error": ReportedMetric("Feature error (RMS)", metrics.root_mean, 2, "lower"),
    "mrd": ReportedMetric("MRD", metrics.mean, 2, "lower"),
    "psnr_db": ReportedMetric("Mouth PSNR (dB)", metrics.psnr_db, 2, "higher"),
    "ssim": ReportedMetric("Mouth SSIM", metrics.mean, 3, "higher"),
}


def frozen_features(avatar: Avatar) -> np.ndarray:
    return avatar.bank.features.mean(axis=0)


def shared_rows(real: MeasuredVideo, drawn: MeasuredVideo) -> np.ndarray:
    """The 25 Hz frames in which both mouths are seen."""
    seen, made = (np.flatnonzero(np.isfinite(one.mouth.opening)) for one in (real, drawn))
    return np.intersect1d(seen, made)


def mouth_sums(avatar: Avatar, real: MeasuredVideo, drawn: MeasuredVideo, rows: np.ndarray) -> Sums:
    opening, features, still = real.mouth.opening[rows], real.mouth.features[rows], frozen_features(avatar)
    estimates = drawn.mouth.features[rows], still
    most_typical = rows[[np.argmin(np.linalg.norm(estimates[0] - still, axis=1))]]
    frozen, errors, similarity = _luma(next(drawn.pictures(most_typical))), np.zeros((2, 2)), np.zeros((2, 2))
    for seen, made in zip(map(_luma, real.pictures(rows)), map(_luma, drawn.pictures(rows)), strict=True):
        errors += [metrics.square_error_sums(seen, other) for other in (made, frozen)]
        similarity += [(metrics.ssim(seen, other), 1) for other in (made, frozen)]
    return {
        "opening_r": np.array([metrics.correlation_sums(opening, o) for o in (drawn.mouth.opening[rows], 0 * opening)]),
        "feature_error": np.array([metrics.square_error_sums(features, estimate) for estimate in estimates]),
        "mrd": np.array([metrics.relative_distance_sums(features, estimate) for estimate in estimates]),
        "psnr_db": errors,
        "ssim": similarity,
    }


def _luma(picture: Picture) -> np.ndarray:
    """With the skin brought to mid grey, as the two videos come from different sittings."""
    return ((planes(picture.mouth())[0] - 16.0) * exposure(picture.skin_luma)[0] + 16).clip(0, 255)


def pooled(*clips: Mapping[str, np.ndarray]) -> Scores:
    """Each metric that any of the clips has, over all their frames or words."""
    scores = {}
    for name, metric in METRICS.items():
        if sums := [clip[name] for clip in clips if name in clip]:
            own, frozen = metric.compute(np.sum(sums, axis=0)).round(4).tolist()
            scores[name] = {"avatar": own, "frozen": frozen}
    return scores
