"""Driving the render loop from sound files, a few seconds at a time."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from lipwright.avatar.avatar import Avatar
from lipwright.media.frame import Frame
from lipwright.media.sound import read_speech
from lipwright.media.soundtrack import Passage
from lipwright.motion.open_vocabulary import Hint
from lipwright.renderer.loop import Renderer, RenderOptions
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.times import Span
from lipwright.synthesis.base_faces import fade
from lipwright.synthesis.base_video import BaseVideo

BATCH_S = 4.0
"""How far ahead unit selection looks."""
SLIVER = 0.3
"""Sound that fills less than this share of a last frame, as a codec's padding does, does not earn that frame."""
WHOLE: Span = (0.0, np.inf)


@dataclass(frozen=True)
class PassageOptions:
    render: RenderOptions = RenderOptions()
    hint: Hint = ()
    spliced: bool = False
    """Draw only while a passage lasts, fading from and back to the real mouth."""
    only_s: Sequence[Span] = ()
    """Draw only in these spans, if there are any."""
    range_s: Span = WHOLE
    """The frames to give. Their times count from its start."""


class _PassageReader:
    """Pushes as much of a passage's sound into its trajectory as has been asked for."""

    def __init__(self, avatar: Avatar, passage: Passage, hint: Hint) -> None:
        self.passage, self.trajectory, self._chunks = passage, avatar.trajectory(hint=hint), read_speech(passage.path)

    def read_until(self, time_s: float) -> None:
        while self.trajectory.known_s < time_s - self.passage.at_s:
            if (chunk := next(self._chunks, None)) is not None:
                self.trajectory.push(chunk)
            elif self.trajectory.heard_s:
                self.trajectory.finish()
            else:
                raise LipwrightError(f"{self.passage.path}: has no sound that can be decoded")

    @property
    def span_s(self) -> Span:
        return self.passage.at_s, self.passage.at_s + self.trajectory.end_s


def render_passages(
    avatar: Avatar, base: BaseVideo, passages: Sequence[Passage], options: PassageOptions = PassageOptions()
) -> Generator[Frame, None, None]:
    """The finished frames, for passages in order of time, until both they and the base video's own frames are over."""
    renderer, (first_s, last_s) = Renderer(avatar, base, options.render), options.range_s
    for passage, next_s in zip(passages, [*(later.at_s for later in passages[1:]), np.inf], strict=True):
        reader = _PassageReader(avatar, passage, options.hint)
        renderer.follow(reader.trajectory, passage.at_s, at_once=not renderer.number)
        while len(times_s := _before(renderer.upcoming_s(round(BATCH_S * base.format.rate)), min(next_s, last_s))):
            reader.read_until(times_s[-1])
            if next_s == np.inf:
                sounding = len(_before(times_s + SLIVER / float(base.format.rate), reader.span_s[1]))
                times_s = times_s[: max(sounding, max(base.own_frames, 1) - renderer.number)]
            if not len(times_s):
                return
            if skipped := len(_before(times_s, first_s)):
                renderer.skip(skipped)
            if len(times_s := times_s[skipped:]):
                opacities = _within(times_s, options.only_s) * _within(times_s, [reader.span_s] * options.spliced)
                yield from (
                    Frame(time_s - first_s, pixels) for time_s, pixels in renderer.pull(len(times_s), opacities)
                )


def _before(times_s: np.ndarray, limit_s: float) -> np.ndarray:
    return times_s[times_s < limit_s]


def _within(times_s: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    """The opacity of drawing that is confined to some spans, or 1 if none are given."""
    edges = [np.minimum(times_s - start if start > 0 else np.inf, end - times_s) for start, end in spans]
    return fade(np.max(edges, axis=0)) if spans else np.ones(len(times_s))
