"""Metrics. Each is a function of sums, so that clips can be pooled, and resampled for intervals."""

from collections.abc import Callable, Sequence

import cv2
import jiwer
import numpy as np

RESAMPLES = 10_000
Metric = Callable[[np.ndarray], np.ndarray]
"""From (..., sums) to (...)."""


def word_sums(said: Sequence[str], heard: Sequence[str]) -> np.ndarray:
    """The substitutions, deletions and insertions together, and the number of words said."""
    if not said:
        return np.array([len(heard), 0])
    edits = jiwer.process_words(" ".join(said), " ".join(heard))
    return np.array([edits.substitutions + edits.deletions + edits.insertions, len(said)])


def word_accuracy(sums: np.ndarray) -> np.ndarray:
    """In percent. Insertions can take it below zero."""
    return 100 * (1 - mean(sums))


def mean(sums: np.ndarray) -> np.ndarray:
    """Of a total and a count."""
    return sums[..., 0] / np.maximum(sums[..., 1], 1)


def root_mean(sums: np.ndarray) -> np.ndarray:
    return np.sqrt(mean(sums))


def relative_distance_sums(real: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """Their `mean` is the paper's MRD (equation 8), without the terms that would divide by zero."""
    ratios = np.abs(estimate - real)[real != 0] / np.abs(real[real != 0])
    return np.array([ratios.sum(dtype=float), ratios.size])


def square_error_sums(real: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    return np.array([((estimate - real.astype(float)) ** 2).sum(), real.size])


def correlation_sums(real: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    x, y = real.astype(float), estimate.astype(float)
    return np.array([len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y])


def correlation(sums: np.ndarray) -> np.ndarray:
    """Pearson's r over all the frames, and 0 if either side does not vary."""
    _, x, y, xx, yy, xy = np.moveaxis(sums / np.maximum(sums[..., :1], 1), -1, 0)
    variances = (xx - x * x) * (yy - y * y)
    return np.where(variances > 1e-18, (xy - x * y) / np.sqrt(np.maximum(variances, 1e-18)), 0)


def psnr_db(square_errors: np.ndarray) -> np.ndarray:
    """Of 8-bit pictures. It is 100 for equal ones."""
    return np.minimum(20 * np.log10(255 / np.maximum(root_mean(square_errors), 1e-9)), 100)


def ssim(real: np.ndarray, estimate: np.ndarray) -> float:
    """The structural similarity of two 8-bit planes, in Gaussian windows of 11 pixels (Wang et al., 2004)."""
    a, b = real.astype(float), estimate.astype(float)
    x, y, xx, yy, xy = (cv2.GaussianBlur(p, (11, 11), 1.5)[5:-5, 5:-5] for p in (a, b, a * a, b * b, a * b))
    c1, c2 = (0.01 * 255) ** 2, (0.03 * 255) ** 2
    light = (2 * x * y + c1) / (x * x + y * y + c1)
    return float(np.mean(light * (2 * (xy - x * y) + c2) / (xx - x * x + yy - y * y + c2)))


def resamples(count: int, seed: int = 0) -> np.ndarray:
    """(RESAMPLES, count): how often each item is drawn, with replacement."""
    return np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(float)


def interval(resampled: np.ndarray) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.quantile(resampled, [0.025, 0.975])
    return float(low), float(high)


def paired_difference(metric: Metric, first: np.ndarray, second: np.ndarray) -> tuple[float, float, float]:
    """One system's metric less another's, from (clips, sums) of the same clips, and its bootstrap interval."""
    draws = resamples(len(first))
    difference = float(metric(first.sum(axis=0)) - metric(second.sum(axis=0)))
    return difference, *interval(metric(draws @ first) - metric(draws @ second))
