"""The command line: argument parsing, and nothing else."""

import gc
import logging
import os
import signal
import sys

import typer

from lipwright.cli import cues, making, research, serve
from lipwright.runtime.errors import LipwrightError

# Plain help, because Rich's takes longer to import than all the rest.
app = typer.Typer(
    help="Learn a mouth from video, and lip-sync it to any speech.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (*making.COMMANDS, *cues.COMMANDS, *serve.COMMANDS, *research.COMMANDS):
    app.command()(command)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(record.getMessage())


def _tell(message: str) -> None:
    # One line, whatever a file's name holds. Standard error is looked up now, as a progress bar may be wrapping it.
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in message), file=sys.stderr)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    # Numba makes many lasting objects, and sweeping them, while it loads and again at exit, is a tenth of a short run.
    gc.set_threshold(10_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log = logging.getLogger("lipwright")
    log.setLevel(logging.INFO)
    log.addHandler(_Messages())
    try:
        app(prog_name="lipwright")
    except LipwrightError as error:
        _tell(f"lipwright: {error}")
        sys.exit(1)
    finally:
        gc.freeze()
