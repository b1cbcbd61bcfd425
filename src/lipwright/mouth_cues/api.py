"""`lipwright.cues`: mouth animation for a recording, or for a folder of them."""

import logging
import threading
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple, TextIO

from lipwright.mouth_cues.alphabets import VISEMES, Alphabet, shapes
from lipwright.mouth_cues.formats import CUE_FORMATS, CURVE_FORMATS, Layout, lines_of
from lipwright.mouth_cues.lines import Line, mirrored
from lipwright.mouth_cues.tracks import Cues, Curves, track_of
from lipwright.runtime.batch import check_none_failed, run_each, successes
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import StrPath, atomic_output, check_output, read_text
from lipwright.runtime.progress import Advance, Meter, Progress, shown
from lipwright.runtime.threads import cores, single_threaded_blas

log = logging.getLogger("lipwright")


class _CueOptions(NamedTuple):
    """What all the lines of one call share."""

    alphabet: Alphabet | None
    layout: Layout
    english: bool


def cues(
    audio: StrPath,
    output: StrPath | None = None,
    *,
    track: str = "shapes",
    export_format: str | None = None,
    dialog: StrPath | None = None,
    recognizer: str = "pocketSphinx",
    extended_shapes: str = "GHX",
    dat_frame_rate: float = 24,
    dat_preston_blair: bool = False,
    threads: int | None = None,
    stream: TextIO | None = None,
    progress: Progress | None = None,
) -> Cues | Curves | list[Path]:
    """Find what a mouth does during speech. Returns a file's cues or curves, or the files written for a folder.

    Args:
        audio: a sound or video file, or a folder of them at any depth. In a folder, every line is tried before
            an error says how many failed; each failure is logged.
        output: a file, which is replaced; or, for a folder, the folder that mirrors it.
        track: "shapes" (Rhubarb's), "visemes" (Oculus's) or "curves" (ARKit's).
        export_format: "tsv" (the default), "xml", "json", "dat" or "csv"; for curves, "csv" (the default) or "json".
        dialog: a file of the English words, as a hint. In a folder, each line's is the .txt beside it.
        recognizer: "pocketSphinx", or "phonetic" to ignore dialog. Both listen with the same model.
        extended_shapes: which of the shapes G, H and X to use.
        dat_frame_rate: frames a second in the dat format, from 24 to 100.
        dat_preston_blair: give shapes Preston Blair's names in the dat format.
        threads: the most cores to use.
        stream: where to write a file's result if there is no `output`.
    """
    audio, output, dialog = Path(audio), Path(output) if output else None, Path(dialog) if dialog else None
    alphabets = {"shapes": shapes(extended_shapes), "visemes": VISEMES, "curves": None}
    track = one_of(alphabets, track, "track")
    formats = CURVE_FORMATS if track == "curves" else CUE_FORMATS
    layout = Layout(
        one_of(formats, export_format or formats[0], f"format of {track}"), dat_frame_rate, dat_preston_blair
    )
    english = one_of(("pocketSphinx", "phonetic"), recognizer, "recognizer") != "phonetic"
    if layout.format == "dat" and not 24 <= dat_frame_rate <= 100:
        raise LipwrightError(f"the frame rate must be from 24 to 100, not {dat_frame_rate:g}")
    if dat_preston_blair and track != "shapes":
        raise LipwrightError(f"Preston Blair's names are for shapes, not {track}")
    if threads is not None and threads < 1:
        raise LipwrightError(f"the number of threads must be 1 or more, not {threads}")
    options = _CueOptions(alphabets[track], layout, english)
    if audio.is_dir():
        if not output or output.is_file():
            raise LipwrightError(f"{audio}: is a folder, so it needs -o and a folder to write in")
        if dialog:
            raise LipwrightError(f"{audio}: is a folder, so each line's dialog is the .txt beside it; leave out -d")
        return _make_all(options, mirrored(audio, output, layout.format), threads or cores(), progress)
    with shown(progress) as report, single_threaded_blas():
        result = _make(options, Line(audio, dialog, output), Meter(report, "Listening", 1), min(threads or cores(), 4))
    if stream and not output:
        stream.writelines(lines_of(result, layout))
    return result


def one_of(choices: Collection[str], given: str, what: str) -> str:
    """The choice that was meant, in any case of letters."""
    for choice in choices:
        if choice.lower() == given.lower():
            return choice
    raise LipwrightError(f"the {what} must be one of {', '.join(choices)}, not {given!r}")


def _make(options: _CueOptions, line: Line, advance: Advance, threads: int = 1) -> Cues | Curves:
    if line.output:
        check_output(line.output, inputs=filter(None, (line.sound, line.dialog)), force=True)
    dialog = read_text(line.dialog) if line.dialog and options.english else ""
    result = track_of(line.sound, dialog, options.alphabet, advance, threads)
    if line.output:
        with atomic_output(line.output) as partial, partial.open("w", encoding="utf-8") as file:
            file.writelines(lines_of(result, options.layout))
    log.debug("%s: %.2f s, written to %s", line.sound, result.duration_s, line.output or "no file")
    return result


def _make_all(options: _CueOptions, lines: list[Line], threads: int, progress: Progress | None) -> list[Path]:
    turn = threading.Semaphore(threads)

    def make(line: Line, advance: Advance) -> Path | None:
        with turn:
            _make(options, line, advance)
        return line.output

    with shown(progress) as report:
        written = successes(run_each(make, lines, Meter(report, "Listening", len(lines))), logging.ERROR, "")
    check_none_failed(len(written), len(lines), "lines failed")
    return [path for path in written if path]
