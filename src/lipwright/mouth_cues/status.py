"""Telling the console, a log file or a calling program how a run goes, by Rhubarb Lip Sync's conventions."""

import json
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from lipwright.mouth_cues.api import one_of
from lipwright.mouth_cues.lines import find_lines
from lipwright.runtime.errors import LipwrightError
from lipwright.runtime.files import check_output
from lipwright.runtime.progress import Progress

log = logging.getLogger("lipwright")

TRACE = 5
LEVELS = {
    "trace": TRACE,
    "debug": logging.DEBUG,
    "info": logging.INFO,
    "warning": logging.WARNING,
    "error": logging.ERROR,
    "fatal": logging.FATAL,
}


class Reporting(NamedTuple):
    quiet: bool
    machine_readable: bool
    console_level: str
    log_file: Path | None
    log_level: str


class _Console(logging.Handler):
    """Milestones (start, progress, success, failure) are records with an `event`; the rest are plain messages."""

    def __init__(self, reporting: Reporting, plain: Sequence[logging.Handler]) -> None:
        super().__init__()
        self._reporting, self._plain, self.least = reporting, plain, logging.ERROR

    def emit(self, record: logging.LogRecord) -> None:
        event, important = getattr(record, "event", None), record.levelno >= self.least
        if self._reporting.machine_readable:
            if important or (event and not self._reporting.quiet):
                level = next((name for name, level in LEVELS.items() if level >= record.levelno), "fatal")
                entry = {"level": level.title(), "message": record.getMessage()}
                print(json.dumps((event or {"type": "log"}) | {"log": entry}), file=sys.stderr, flush=True)
        elif important and record.levelno < logging.FATAL:  # the command line prints the fatal error itself
            for handler in self._plain:
                handler.handle(record)


def _milestone(level: int, message: str, **event: Any) -> None:
    log.log(level, "%s", message, extra={"event": event})


def _log_file(path: Path, level: int, audio: Path, dialog: Path | None, output: Path | None) -> logging.Handler:
    inputs = [file for line in find_lines(audio) for file in line] if audio.is_dir() else [audio, dialog]
    check_output(path, inputs=filter(None, inputs), force=True)
    if output and path.resolve() == output.resolve():
        raise LipwrightError(f"{path}: cannot be both the log and the output")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        handler = logging.FileHandler(path, "w", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise LipwrightError(f"{path}: cannot be written: {error.strerror}") from None
    handler.setLevel(level)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.addLevelName(TRACE, "TRACE")
    return handler


@contextmanager
def reported(reporting: Reporting, audio: Path, dialog: Path | None, output: Path | None) -> Iterator[Progress | None]:
    """Take over Lipwright's log for one run, and yield its progress callback: None where a bar is wanted."""
    told = -1

    def progress(stage: str, done: float) -> None:
        nonlocal told
        if (percent := int(100 * done)) > told:
            told = percent
            _milestone(TRACE, f"{stage}: {percent}%", type="progress", value=percent / 100)

    with ExitStack() as undo:
        undo.callback(setattr, log, "handlers", log.handlers)
        undo.callback(log.setLevel, log.level)
        console = _Console(reporting, log.handlers)
        log.handlers = [console]
        log.setLevel(TRACE)
        try:
            console.least = LEVELS[one_of(LEVELS, reporting.console_level, "console level")]
            level = LEVELS[one_of(LEVELS, reporting.log_level, "log level")]
            if reporting.log_file:
                log.addHandler(file := _log_file(reporting.log_file, level, audio, dialog, output))
                undo.callback(file.close)
            _milestone(logging.INFO, f"Starting on {audio}", type="start", file=str(audio))
            yield progress if reporting.quiet or reporting.machine_readable else None
        except LipwrightError as error:
            _milestone(logging.FATAL, str(error), type="failure", reason=str(error))
            if reporting.machine_readable:
                raise SystemExit(1) from None
            raise
        progress("Listening", 1)
        _milestone(logging.INFO, "Finished", type="success")
