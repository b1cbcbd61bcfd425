"""Score lip-synced videos against real recordings of the same speech, with Lipwright's own tracker.

    python scripts/score_sync.py MADE_FOLDER REAL_FOLDER

Videos pair by stem, and the two faces may differ. Real recordings are out of sync, so each pair is taken at the lag
that suits it best. docs/results.md explains the figures.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import find_peaks

from lipwright.face.geometry import LIP_OPENING, LIP_WIDTH, measure
from lipwright.face.track import Track
from lipwright.face.tracker import track_faces
from lipwright.motion.series import correlation
from lipwright.runtime.batch import require_any, run_each
from lipwright.runtime.files import VIDEO_SUFFIXES, find_inputs

FIGURES = ("Opening r", "Width r", "Closures", "False closures", "Jerk")
MOST_LAG_S, CLOSURE_TOLERANCE_S, CLOSURE_WINDOW_S = 0.25, 0.05, 0.36
SHUT, PARTED, DIP = 0.015, 0.03, 0.035
"""In eye spans. A closure is a dip of that depth to shut lips. It is false if the real lips stay parted."""


def _main_face(video: Path) -> Track:
    """The longest track, joined with those that come before and after it across cuts."""
    kept = []
    for track in sorted(track_faces(video).tracks, key=len, reverse=True):
        if not any(map(track.overlaps, kept)):
            kept.append(track)
    kept.sort(key=lambda track: track.first)
    columns = ("times_s", "points", "features", "interior", "thumbnails")
    return replace(kept[0], **{name: np.concatenate([getattr(track, name) for track in kept]) for name in columns})


def faces(videos: Sequence[Path]) -> list[Track]:
    return require_any(run_each(lambda video, _: _main_face(video), videos))


def _closures_s(track: Track, opening: np.ndarray) -> np.ndarray:
    window = track.frames_in(CLOSURE_WINDOW_S) | 1
    return track.times_s[find_peaks(-opening, height=-SHUT, prominence=DIP, wlen=window, distance=3)[0]]


def _jerk(track: Track) -> float:
    return float(np.abs(np.diff(track.thumbnails[:, 0].astype(float), 2, axis=0)).mean())


def score(made: Sequence[Track], real: Sequence[Track]) -> list[float]:
    """The `FIGURES`. Correlations and jerk are means over clips, and closures are pooled."""
    correlations, hit, false = [], [], []
    for drawn, filmed in zip(made, real, strict=True):
        ours, theirs = measure(drawn.posed.shapes), measure(filmed.posed.shapes)
        by_lag = {
            lag_s: [
                correlation(np.interp(filmed.times_s + lag_s, drawn.times_s, ours[:, column]), theirs[:, column])
                for column in (LIP_OPENING, LIP_WIDTH)
            ]
            for lag_s in filmed.frame_s * np.arange(-filmed.frames_in(MOST_LAG_S), filmed.frames_in(MOST_LAG_S) + 1)
        }
        correlations.append(by_lag[lag_s := max(by_lag, key=by_lag.get)])
        drawn_s = _closures_s(drawn, drawn.lip_opening) - lag_s
        hit += [(abs(drawn_s - at_s) <= CLOSURE_TOLERANCE_S).any() for at_s in _closures_s(filmed, filmed.lip_opening)]
        nearby = (filmed.lip_opening[abs(filmed.times_s - at_s) <= CLOSURE_TOLERANCE_S] for at_s in drawn_s)
        false += [opening.min() > PARTED for opening in nearby if len(opening)]
    jerk = np.mean([_jerk(drawn) / _jerk(filmed) for drawn, filmed in zip(made, real, strict=True)])
    return [*np.mean(correlations, axis=0), np.mean(hit), np.mean(false), jerk]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    made_paths, real_paths = ({path.stem: path for path in find_inputs(one, VIDEO_SUFFIXES)} for one in sys.argv[1:])
    if unpaired := made_paths.keys() ^ real_paths.keys():
        sys.exit(f"{min(unpaired)} is in only one of the folders")
    figures = score(faces([made_paths[stem] for stem in real_paths]), faces(list(real_paths.values())))
    print(*(f"{name:16}{figure:.3f}" for name, figure in zip(FIGURES, figures, strict=True)), sep="\n")
