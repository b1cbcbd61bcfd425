"""The open-vocabulary graph, on four units, against a sum over every path of the model as its docstring tells it."""

from itertools import product

import numpy as np
import pytest

from lipwright.motion.open_vocabulary import GraphOptions, UnitBigram, build_graph, posteriors
from lipwright.speech.units import UnitInventory

UNITS = UnitInventory(
    ["SIL", "M", "AA", "AE"], ["rest", "closed", "wide", "wide"], ["rest", "neutral", "back", "front"]
)
LIPS_OF = [0, 1, 2, 2]
MOVES = np.array([[0.7, 0.1, 0.1, 0.1], [0.05, 0.6, 0.2, 0.15], [0.1, 0.2, 0.6, 0.1], [0.2, 0.1, 0.05, 0.65]])
BIGRAM = UnitBigram(UNITS, np.log(MOVES))


def step_probability(old, new, options):
    """States are (unit, lips)."""
    (unit, lips), (next_unit, next_lips) = old, new
    leading_to = sum(MOVES[unit, other] for other in range(4) if LIPS_OF[other] == next_lips)
    if lips != LIPS_OF[unit]:  # the lips are ahead: they wait, or the sound catches up
        stay = options.stay_ahead if unit else options.stay_ahead_in_silence
        caught_up = next_lips == lips == LIPS_OF[next_unit]
        return stay if new == old else (1 - stay) * MOVES[unit, next_unit] / leading_to if caught_up else 0
    if next_lips == LIPS_OF[next_unit]:
        return MOVES[unit, next_unit] * (1 - options.lips_first * (next_lips != lips))
    return options.lips_first * leading_to * (next_unit == unit)


@pytest.mark.parametrize("options", [GraphOptions(), GraphOptions(lips_first=0.2, stay_ahead=0.6, lip_weight=1)])
def test_posteriors_equal_the_sum_over_all_paths(options):
    rng = np.random.default_rng(0)
    unit_scores, lip_scores = rng.normal(0, 2, (4, 4)), rng.normal(0, 2, (4, 3))
    expected = np.zeros((4, 4, 3))
    for path in product(product(range(4), range(3)), repeat=4):
        units, lips = zip(*path, strict=True)
        score = options.unit_weight * unit_scores[range(4), units] + options.lip_weight * lip_scores[range(4), lips]
        steps = [step_probability(path[t], path[t + 1], options) for t in range(3)]
        expected[range(4), units, lips] += np.exp(score.sum()) * np.prod(steps)
    expected /= expected[0].sum()
    units, lips = posteriors(build_graph(BIGRAM, (), options), unit_scores, lip_scores, options)
    np.testing.assert_allclose(units, expected.sum(axis=2), atol=1e-6)
    np.testing.assert_allclose(lips, expected.sum(axis=1), atol=1e-6)


def certain(values, count):
    return 12.0 * np.eye(count)[values]


def test_the_lips_may_lead_the_sound_unless_they_are_made_synchronous():
    unit_scores, lip_scores = certain([0, 0, 0, 0, 1, 1], 4), certain([0, 0, 1, 1, 1, 1], 3)
    units, lips = posteriors(build_graph(BIGRAM), unit_scores, lip_scores)
    assert min(units[2:4, 0].min(), lips[2:4, 1].min()) > 0.9
    units, lips = posteriors(build_graph(BIGRAM, (), GraphOptions(lips_first=0)), unit_scores, lip_scores)
    np.testing.assert_allclose(lips[:, 1], units[:, 1], atol=1e-6)


def test_a_hint_settles_a_doubtful_vowel_and_unknown_phones_are_passed_over():
    unit_scores, lip_scores = certain([0, 1, 1, 2, 2, 0], 4), certain([0, 1, 1, 2, 2, 0], 3)
    unit_scores[3:5, 3] = unit_scores[3:5, 2]
    for vowel, unit in (("AA", 2), ("AE", 3)):
        units, _ = posteriors(build_graph(BIGRAM, (("M", vowel), ("ZH", "AA"))), unit_scores, lip_scores)
        assert units[3, unit] > 0.7
