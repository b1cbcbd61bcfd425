"""Writing one rendered video, with its sound."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from lipwright.avatar.avatar import Avatar
from lipwright.face.features import MOUTH_SIDE
from lipwright.media.frame import Frame
from lipwright.media.soundtrack import Passage, Soundtrack
from lipwright.media.writer import SYNTHETIC, write_video
from lipwright.renderer.passages import WHOLE, PassageOptions, render_passages
from lipwright.runtime.progress import Advance
from lipwright.runtime.threads import ahead
from lipwright.runtime.times import Span
from lipwright.synthesis.base_video import TrackedVideo


class Rendered(NamedTuple):
    path: Path
    overrun_s: float = 0.0
    """How long the sound outlasted the video that it was drawn on."""
    untouched_s: Sequence[Span] = ()
    """Where that video was left alone, because the person was not seen well."""


class Output(NamedTuple):
    passages: Sequence[Passage]
    path: Path
    comment: str = SYNTHETIC


@dataclass(frozen=True)
class RenderContext:
    """What all the outputs of one call share."""

    avatar: Avatar
    video: TrackedVideo | None
    """What to draw on, if not the avatar's idle loop."""
    options: PassageOptions
    soundtrack: Path | None
    quality: str
    force: bool
    single_threaded: bool = False
    """For a batch, whose outputs fill the cores between them."""

    def write(self, output: Output, advance: Advance) -> Rendered:
        video, base, range_s = self.video, self.video or self.avatar.loop, self.options.range_s
        sound, tracks_from = Soundtrack(self.soundtrack or output.passages[0].path), None
        if video and self.options.spliced:
            sound = sound if self.soundtrack else Soundtrack(video.path, video.origin_s, output.passages)
            tracks_from = (video.path, video.origin_s) if range_s == WHOLE else None
        end_s, frame_s = 0.0, float(1 / base.format.rate)

        def counted(frames: Iterator[Frame]) -> Iterator[Frame]:
            nonlocal end_s
            for frame in frames:
                advance(frame_s)
                end_s = range_s[0] + frame.time_s + frame_s
                yield frame

        frames = render_passages(self.avatar, base, output.passages, self.options)
        mouth_format = replace(base.format, width=MOUTH_SIDE, height=MOUTH_SIDE)
        with closing(frames if self.single_threaded else ahead(frames)) as drawn:
            write_video(
                output.path,
                counted(drawn),
                mouth_format if self.options.render.mouth_only else base.format,
                sound._replace(span_s=range_s),
                tracks_from=tracks_from,
                quality=self.quality,
                comment=output.comment,
                threads=int(self.single_threaded),
                force=self.force,
            )
        if not video:
            return Rendered(output.path)
        return Rendered(output.path, max(round(end_s - video.duration_s, 3), 0.0), video.untouched_s())
