import json
import shutil
import subprocess
import sys

import pytest
from praatio import textgrid
from typer.testing import CliRunner

import lipwright
from lipwright.cli import app
from lipwright.evaluation.metrics import word_sums
from lipwright.runtime.errors import LipwrightError


def test_new_sound_is_recognised_without_the_tracker_or_the_encoder(paper_avatar_file, sample, tmp_path):
    sound = shutil.copy(sample / "new.flac", tmp_path)
    (tmp_path / "new.txt").write_bytes(b"\xff not to be read")
    code = (
        "import sys, lipwright.cli, lipwright.speech.encoder as encoder; encoder.Encoder.__init__ = None;"
        "sys.modules['lipwright.face.tracker'] = None; lipwright.cli.main()"
    )
    command = [sys.executable, "-c", code, "recognize", paper_avatar_file, sound, "--streams", "audio"]
    name, words = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\t")
    assert name == "new"
    assert word_sums((sample / "new.txt").read_text().split(), words.split())[0] <= 1


def test_lips_alone_choose_between_a_grammars_sentences(paper_avatar_file, sample, tmp_path):
    said = [(sample / f"footage/{name}.txt").read_text().strip() for name in ("11", "12")]
    (tmp_path / "two.jsgf").write_text(f"grammar two; public <s> = {' | '.join(said)};")
    # The manifest's words and sound belong to the other clip, and must play no part.
    (tmp_path / "m.csv").write_text(f"video,sound,words\n{sample}/footage/11.mp4,{sample}/footage/12.mp4,{said[1]}")
    for streams, expected in zip(("visual", "audio"), said, strict=True):
        heard = lipwright.recognize(
            paper_avatar_file, tmp_path / "m.csv", streams=streams, grammar=tmp_path / "two.jsgf"
        )
        assert heard["11"].text == expected


def test_times_are_written_in_both_formats_and_not_over_old_ones(paper_avatar_file, sample, tmp_path):
    def run(**options):
        return lipwright.recognize(paper_avatar_file, sample / "new.flac", streams="audio", times=tmp_path, **options)

    heard = run()["new"]
    run(times_format="json")
    grid = textgrid.openTextgrid(str(tmp_path / "new.TextGrid"), includeEmptyIntervals=False)
    saved = json.loads((tmp_path / "new.json").read_text())
    assert grid.tierNames == ("words", "lips", "tongue", "glottis")
    for tier, spans in heard._asdict().items():
        assert [(label, a, b) for a, b, label in grid.getTier(tier).entries] == spans
        assert [tuple(span.values()) for span in saved[tier]] == spans
    with pytest.raises(LipwrightError, match="already exists"):
        run()
    assert run(force=True) == {"new": heard}


def test_a_bad_clip_does_not_stop_the_rest_and_a_name_stays_one_cell(paper_avatar_file, sample, tmp_path):
    shutil.copy(sample / "new.flac", tmp_path / "=1+1\u2028.flac")
    (tmp_path / "bad.wav").write_text("no sound")
    result = CliRunner().invoke(app, ["recognize", str(paper_avatar_file), str(tmp_path), "--streams", "audio"])
    assert [line.split("\t")[0] for line in result.stdout.splitlines()] == ["'=1+1\\u2028"]
    assert str(result.exception) == "1 of 2 clips were skipped"


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "no video; use --streams audio"), ({"streams": "lips"}, "one of both"), ({"audio_weight": 2}, "below 2")],
)
def test_refusals(paper_avatar_file, sample, options, message):
    with pytest.raises(LipwrightError, match=message):
        lipwright.recognize(paper_avatar_file, sample / "new.flac", **options)


def test_an_avatar_without_transcripts_says_so(avatar_file, sample):
    with pytest.raises(LipwrightError, match="has no word model; train it with a transcript"):
        lipwright.recognize(avatar_file, sample / "footage/11.mp4")
