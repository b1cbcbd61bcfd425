"""The report's pictures."""

import io
import warnings

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.image import imsave

from lipwright.evaluation.excerpts import Drift, Excerpt
from lipwright.words.utterances import VIDEO_RATE_HZ

_CHAINS = {1: ["all articulators"], 2: ["audio", "visual"], 3: ["lips", "tongue", "glottis"]}
_COLOURS = ("#d55e00", "#0072b2", "#009e73")


def strip_png(mouths: np.ndarray) -> bytes:
    imsave(file := io.BytesIO(), np.hstack(list(mouths)), format="png")
    return file.getvalue()


def trajectories_svg(shown: Excerpt) -> bytes:
    """The lip opening, and the two visual features that vary most."""
    figure = Figure((10, 4.2), layout="constrained")
    columns = [0, *(1 + np.argsort(-shown.real[:, 1:].var(axis=0))[:2])]
    rows = np.arange(shown.rows[0], shown.rows[-1] + 1)
    for axes, column in zip(figure.subplots(len(columns), sharex=True), columns, strict=True):
        for values, label, colour in ((shown.real, "real", "#222222"), (shown.drawn, "avatar", _COLOURS[0])):
            line = np.full(len(rows), np.nan)
            line[shown.rows - rows[0]] = values[:, column]
            axes.plot(rows / VIDEO_RATE_HZ, line, color=colour, label=label)
        axes.axvspan(*shown.strip_rows[[0, -1]] / VIDEO_RATE_HZ, color="#eeeeee", label="the frames above")
        axes.set_ylabel(f"feature {column}" if column else "lip opening\n(eye spans)")
    axes.set_xlabel("seconds")
    figure.align_ylabels()
    return _svg(figure)


def drift_svg(drift: Drift) -> bytes:
    figure = Figure((10, 3), layout="constrained")
    axes, chains = figure.subplots(), drift.positions.shape[1]
    starts_s = [start_s for _, start_s in drift.words]
    breaks = np.searchsorted(drift.times_s, starts_s)
    for chain, (label, colour) in enumerate(zip(_CHAINS[chains], _COLOURS, strict=False)):
        apart = 0.1 * ((chains - 1) / 2 - chain)  # so that chains in step do not hide each other
        heights = np.insert(1 + drift.positions[:, chain] + apart, breaks, np.nan)
        axes.step(np.insert(drift.times_s, breaks, starts_s), heights, where="post", color=colour, label=label)
    for number, (word, start_s) in enumerate(drift.words):
        axes.axvline(start_s, color="#bbbbbb", linewidth=0.8, zorder=0)
        axes.text(start_s, 1.02 + number % 2 / 12, word, transform=axes.get_xaxis_transform(), parse_math=False)
    axes.set(xlabel="seconds", ylabel="position in the word", yticks=np.arange(1, np.nanmax(drift.positions) + 2))
    return _svg(figure)


def _svg(figure: Figure) -> bytes:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    # Text is left to the browser, which has glyphs that Matplotlib's font lacks.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lipwright"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return file.getvalue()
