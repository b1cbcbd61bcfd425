"""Unit selection, on small made-up banks, against a search of every path."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipwright.face.geometry import FACE_POINTS, MEASURES
from lipwright.motion.articulators import ARTICULATORS, LABIODENTAL
from lipwright.motion.targets import NO_STATE, ArticulatedTargets, FeatureTargets, MouthTargets
from lipwright.synthesis.bank import CONDITIONS, Bank
from lipwright.synthesis.unit_selection import SelectionOptions, UnitSelector, nearest_in_state
from lipwright.synthesis.warp import RIM


def mouths(openings):
    measures = np.zeros((len(openings), len(MEASURES)))
    measures[:, 0] = openings
    return MouthTargets(measures, np.zeros((len(openings), 2)), np.zeros((len(openings), 8)))


def wanted_mouths(openings, articulators=0.0):
    return ArticulatedTargets(*mouths(openings).columns(), np.zeros((len(openings), len(ARTICULATORS))) + articulators)


def bank_of(openings, **columns):
    """Exemplars that differ only as told. Unless `successors` is given, none follows another."""
    count = len(openings)
    plain = {
        "jpegs": np.zeros(0, np.uint8),
        "ends": np.zeros(count, int),
        "cameras": np.zeros((count, 2, 4)),
        "shapes": np.zeros((count, FACE_POINTS, 3)),
        "rim_colours": np.zeros((count, 3, len(RIM))),
        "conditions": np.zeros((count, CONDITIONS)),
        "quality_costs": np.zeros(count),
        "successors": np.arange(count),
        "features": np.zeros((count, 98)),
        "skin_lumas": np.zeros(count),
        "states": np.zeros(count, int),
        "articulators": np.zeros((count, len(ARTICULATORS))),
        "modes": np.zeros((len(MEASURES), FACE_POINTS, 3)),
    }
    return Bank(targets=mouths(openings), **plain | {name: np.array(column) for name, column in columns.items()})


def chosen(bank, openings, conditions=0.0, options=SelectionOptions(), frame_s=0.04):
    return (
        UnitSelector(bank, frame_s, options)
        .choose(wanted_mouths(openings), np.zeros((len(openings), CONDITIONS)) + conditions)
        .tolist()
    )


@given(st.integers(0, 10**6))
def test_the_path_is_the_cheapest_of_all(seed):
    rng, options = np.random.default_rng(seed), SelectionOptions(join_cost=3.0)
    openings, wanted, quality = rng.uniform(0, 0.2, 5), rng.uniform(0, 0.2, 4), rng.exponential(size=5)
    conditions, successors = rng.normal(0, 0.5, (5, CONDITIONS)), rng.integers(5, size=5)
    roots = np.sqrt(openings + options.opening_knee)

    def cost(path):
        path = list(path)
        misfit = options.measure_weights[0] * (roots[path] - np.sqrt(wanted + options.opening_knee)) / roots.std()
        joins = [(a, b) for a, b in pairwise(path) if b not in (a, successors[a])]
        joining = sum(options.join_cost + ((conditions[a] - conditions[b]) ** 2).sum() for a, b in joins)
        return (misfit**2).sum() + (conditions[path] ** 2).sum() + quality[path].sum() + joining

    bank = bank_of(openings, conditions=conditions, successors=successors, quality_costs=quality)
    assert cost(chosen(bank, wanted, options=options)) == pytest.approx(
        min(map(cost, product(range(5), repeat=4))), 1e-3
    )


def test_the_footages_own_order_beats_a_slightly_better_fit():
    bank = bank_of([0.0, 0.052, 0.1, 0.05], successors=[1, 2, 2, 3])
    assert chosen(bank, [0, 0.05, 0.1]) == [0, 1, 2]
    assert chosen(bank, [0, 0.05, 0.1], options=SelectionOptions(join_cost=0)) == [0, 3, 2]


def test_a_brief_movement_earns_a_join_by_its_length_in_time_not_in_frames():
    bank, options = bank_of([0.0, 0.1]), SelectionOptions(join_cost=50)
    for frame_s, repeats in ((0.04, 1), (0.01, 4)):
        for length, followed in ((1, False), (2, True)):
            wanted = np.repeat([0] * 3 + [0.1] * length + [0] * 3, repeats)
            assert any(chosen(bank, wanted, options=options, frame_s=frame_s)) == followed


def test_pose_and_sharpness_decide_between_equal_mouths():
    turned = np.eye(CONDITIONS)[0]
    bank = bank_of([0.1, 0.1, 0.1, 0], conditions=[-turned, turned, turned, 0 * turned], quality_costs=[0, 1, 0, 0])
    assert chosen(bank, [0.1], turned) == [2]
    assert chosen(bank, [0.1], -turned) == [0]


def test_the_dbn_tells_a_lip_on_the_teeth_from_other_mouths_as_open():
    on_teeth = np.eye(len(ARTICULATORS))[LABIODENTAL]
    selector = UnitSelector(bank_of([0.02, 0.02, 0.1], articulators=[0 * on_teeth, on_teeth, 0 * on_teeth]), 0.04)
    wanted = wanted_mouths([0.02] * 4, np.outer([0, 0, 1, 1], on_teeth))
    assert selector.choose(wanted, np.zeros((4, CONDITIONS))).tolist() == [0, 0, 1, 1]


def test_a_path_goes_on_from_the_last_call():
    selector = UnitSelector(bank_of([0.0, 0.052, 0.1, 0.05], successors=[1, 2, 2, 3]), 0.04)
    assert [selector.choose(wanted_mouths([opening]), np.zeros((1, CONDITIONS)))[0] for opening in (0, 0.05)] == [0, 1]


def test_the_paper_takes_the_nearest_in_the_state_or_else_the_nearest_of_all():
    bank = bank_of([0, 0, 0], features=np.arange(3.0)[:, None] * np.ones(98), states=[7, 7, 8])
    targets = FeatureTargets(np.full((3, 98), 1.9), np.array([7, 8, NO_STATE]))
    assert nearest_in_state(bank, targets).tolist() == [1, 2, 2]
