"""Unit selection: choosing an exemplar for each frame, by target costs and join costs (Hunt and Black, 1996)."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from lipwright.motion.prior import MOUTH
from lipwright.motion.targets import ArticulatedTargets, FeatureTargets, MouthTargets
from lipwright.synthesis.bank import Bank


@dataclass(frozen=True)
class SelectionOptions:
    """Each weight multiplies a difference, in standard deviations, whose square is the cost."""

    measure_weights: tuple[float, ...] = (4.0, 0.8, 0.4, 1.0, 0.4)
    """The opening matters most: a warp can move the lips, but cannot show what is behind them."""
    interior_weights: tuple[float, float] = (0.4, 0.2)
    appearance_weight: float = 1.6
    articulator_weights: tuple[float, ...] = (0.6, 1.4, 0.5, 0.3, 0.5, 0.3)
    """For each of the `ARTICULATORS`, on a difference of posteriors. Only these find a lip that is on the teeth."""
    condition_weight: float = 1.0
    opening_knee: float = 0.05
    """In eye spans. Openings are compared by the root of this more, as the first glimpse of teeth changes most."""
    texture_weight: float = 2.0
    texture_features: int = 45
    """A join compares the conditions and this many of the lowest luma features. The warp hides a change of shape."""
    join_weight: float = 1.0
    join_cost: float = 1.0
    """The cost of leaving the footage's own order: for each unit of squared change that it makes, and in itself."""
    cost_period_s: float = 0.04
    """A target cost is incurred once in this time, so joins are as frequent at any frame rate."""
    candidates: int = 40
    """How many exemplars of the least target cost are tried in each frame."""
    survivors: int = 6
    """How many of the best paths may also hold still, or go on as the footage did, whatever the target cost."""


class UnitSelector:
    """The best path through the bank: near the targets, in the face's pose and light, sharp, and continuous."""

    def __init__(self, bank: Bank, frame_s: float, options: SelectionOptions = SelectionOptions()) -> None:
        self._join_scale = options.cost_period_s / frame_s
        self._options, self._successors, self._last = options, bank.successors.astype(np.int64), -1
        shape, appearance = np.split(self._compressed(bank.targets).std(axis=0), [len(MOUTH)])
        weights = [*options.measure_weights, *options.interior_weights, *[options.appearance_weight] * len(appearance)]
        spreads = np.append(shape, np.full_like(appearance, np.linalg.norm(appearance)))
        self._scale = np.append(weights / np.where(spreads > 1e-6, spreads, np.inf), options.articulator_weights)
        self._positions = self._position(ArticulatedTargets.of(bank.targets, bank.articulators), bank.conditions)
        self._own_costs = ((self._positions**2).sum(axis=1) + bank.quality_costs).astype(np.float32)
        texture = bank.features[:, : options.texture_features] / (np.linalg.norm(bank.features.std(axis=0)) + 1e-6)
        self._join_features = np.hstack([options.texture_weight * texture, bank.conditions]).astype(np.float32)

    def _compressed(self, targets: MouthTargets) -> np.ndarray:
        opening = np.sqrt(np.maximum(targets.lip_opening, 0) + self._options.opening_knee)
        return replace(targets, measures=np.column_stack([opening, targets.measures[:, 1:]])).vectors

    def _position(self, targets: ArticulatedTargets, conditions: np.ndarray) -> np.ndarray:
        """In the space where the target cost is the squared distance."""
        parts = self._compressed(targets) * self._scale, conditions * self._options.condition_weight
        return np.hstack(parts).astype(np.float32)

    def choose(self, targets: ArticulatedTargets, conditions: np.ndarray) -> np.ndarray:
        """Exemplars for the next frames, continuing from the last one chosen."""
        options = self._options
        costs = self._own_costs - 2 * self._position(targets, conditions) @ self._positions.T
        count = min(options.candidates, costs.shape[1])
        nearest = np.argpartition(costs, count - 1, axis=1)[:, :count].copy()
        joins = (
            self._join_features,
            self._successors,
            self._join_scale * options.join_weight,
            self._join_scale * options.join_cost,
        )
        path = _viterbi(costs, nearest, min(count, options.survivors), self._last, *joins)
        self._last = int(path[-1])
        return path


@njit(cache=True, nogil=True, fastmath=True)
def _viterbi(
    costs: np.ndarray,
    nearest: np.ndarray,
    survivors: int,
    last: int,
    join_features: np.ndarray,
    successors: np.ndarray,
    join_weight: float,
    join_cost: float,
) -> np.ndarray:
    frames, count = nearest.shape
    candidates = np.empty((frames, count + 2 * survivors), np.int64)
    came_from = np.zeros(candidates.shape, np.int64)
    before, totals = np.full(candidates.shape[1], nearest[0, 0] if last < 0 else last), np.zeros(candidates.shape[1])
    for frame in range(frames):
        ranked = np.argsort(totals)
        leaders = before[ranked[:survivors]]
        candidates[frame] = np.concatenate((nearest[frame], leaders, successors[leaders]))
        updated = np.empty(len(totals))
        for j, candidate in enumerate(candidates[frame]):
            best = np.inf
            for i in ranked:
                total = totals[i]
                if total >= best:
                    break
                if (frame or last >= 0) and candidate != before[i] and candidate != successors[before[i]]:
                    change = np.float32(0)
                    for k in range(join_features.shape[1]):
                        change += (join_features[candidate, k] - join_features[before[i], k]) ** 2
                    total += join_cost + join_weight * change
                if total < best:
                    best, came_from[frame, j] = total, i
            updated[j] = best + costs[frame, candidate]
        before, totals = candidates[frame], updated
    path, at = np.empty(frames, np.int64), np.argmin(totals)
    for frame in range(frames - 1, -1, -1):
        path[frame], at = candidates[frame, at], came_from[frame, at]
    return path


def nearest_in_state(bank: Bank, targets: FeatureTargets) -> np.ndarray:
    """The paper's choice (section IV.B), frame by frame. A state that has no exemplar may use any."""
    costs = (bank.features**2).sum(axis=1) - 2 * targets.features.astype(np.float32) @ bank.features.T
    elsewhere = targets.states[:, None] != bank.states
    return np.where(elsewhere & ~elsewhere.all(axis=1, keepdims=True), np.inf, costs).argmin(axis=1)
