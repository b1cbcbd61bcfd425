"""The second pass over the footage, which cuts out the exemplars and records the idle loop."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lipwright.corpus.training_set import TrainingSet
from lipwright.media.frame import Frame, VideoFormat
from lipwright.media.memory_video import MemoryVideo
from lipwright.media.video import read_frames
from lipwright.runtime.batch import run_each
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.progress import Advance, Meter, Progress
from lipwright.runtime.threads import ahead
from lipwright.synthesis import loop_builder
from lipwright.synthesis.bank import Bank
from lipwright.synthesis.bank_builder import CutOut, FrameLabels, assemble_bank, choose_exemplars
from lipwright.synthesis.base_video import IdleLoop


class _Request(NamedTuple):
    """What is wanted of one video, by the numbers of its frames."""

    path: Path
    format: VideoFormat
    exemplar_points: dict[int, np.ndarray]
    loop_frames: range


class _Extracted(NamedTuple):
    cut_outs: dict[int, CutOut]
    loop: MemoryVideo | None


def extract_pictures(
    training: TrainingSet, labels: FrameLabels, progress: Progress, scheduler: str | None
) -> tuple[Bank, IdleLoop]:
    exemplars, stretch = choose_exemplars(training.tracks), loop_builder.choose_stretch(training.tracks)
    points = defaultdict[object, dict[int, np.ndarray]](dict)
    for frame in exemplars:
        points[frame.source.clip][frame.video_frame] = frame.points
    loops = {stretch.source.clip: stretch.video_frames}
    clips = [one for one in training.clips if one in points or one in loops]
    requests = [_Request(one.clip.video, one.faces.format, points[one], loops.get(one, range(0))) for one in clips]
    meter = Meter(progress, "Collecting mouths", sum(one.faces.duration_s for one in clips))
    results = run_each(partial(_extract, decode_ahead=len(clips) == 1), requests, meter, scheduler)
    extracted = {}
    for clip, result in zip(clips, results, strict=True):
        if isinstance(result, LipwrightError):
            raise result
        extracted[clip] = result
    cut_outs = {frame: extracted[frame.source.clip].cut_outs[frame.video_frame] for frame in exemplars}
    [video] = (result.loop for result in extracted.values() if result.loop)
    return assemble_bank(training.tracks, cut_outs, labels), loop_builder.assemble_loop(
        stretch, video, training.speaker
    )


def _extract(request: _Request, advance: Advance, *, decode_ahead: bool) -> _Extracted:
    cut_outs, loop = {}, None

    def loop_frames() -> Iterator[Frame]:
        wanted = islice(read_frames(request.path), max([*request.exemplar_points, request.loop_frames.stop - 1]) + 1)
        for number, frame in enumerate(ahead(wanted, 8) if decode_ahead else wanted):
            advance(float(1 / request.format.rate))
            if number in request.exemplar_points:
                cut_outs[number] = CutOut.of(frame.pixels, request.exemplar_points[number])
            if number in request.loop_frames:
                yield frame

    frames = loop_frames()
    if request.loop_frames:
        loop = MemoryVideo.record(frames, request.format, max_bytes=loop_builder.MAX_BYTES)
    for _frame in frames:  # exemplars may lie past the loop
        pass
    if len(cut_outs) < len(request.exemplar_points):
        raise LipwrightError(f"{request.path}: changed while it was being read")
    return _Extracted(cut_outs, loop)
