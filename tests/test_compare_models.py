import runpy
from pathlib import Path

import pytest

from lipwright.runtime.errors import LipwrightError

SCRIPT = runpy.run_path(str(Path(__file__).parents[1] / "scripts" / "compare_models.py"))


def manifest(path, sample, **splits):
    rows = [f"{sample}/footage/{number:02}.mp4,{split}" for split, numbers in splits.items() for number in numbers]
    path.write_text("\n".join(["video,split", *rows]))
    return path


def test_a_manifest_gives_the_tables(sample, tmp_path, capsys):
    corpus = manifest(tmp_path / "corpus.csv", sample, train=[1, 2, 3, 4], test=[11])
    SCRIPT["main"]([str(corpus), "--models", "MSHMM", "S_A_DBN(1)", "--noise", "0", "--rate", "50"])
    tables = {}
    for section in capsys.readouterr().out.split("\n## ")[1:]:
        title, _, *lines = section.splitlines()
        tables[title] = {name: cells for name, *cells in (line[2:-2].split(" | ") for line in lines)}
    alone, opening = tables["Words from audio alone (%)"], tables["Lip opening (correlation)"]
    assert float(alone["clean"][0]) > 60 > float(alone["0 dB, trained clean"][0])
    assert float(opening["clean, all paths"][0]) > 0.6
    assert tables["MRD"]["all zeros"] == ["1.00", "1.00"]
    assert tables["Words (%): differences, with 95% intervals"][""] == ["S_A_DBN(1) - MSHMM"]


def test_a_test_clip_that_is_trained_on_is_refused(sample, tmp_path):
    with pytest.raises(LipwrightError, match="both the training and the test"):
        SCRIPT["choose_clips"]([manifest(tmp_path / "corpus.csv", sample, train=[1, 2], test=[2])], None)


def test_a_grid_folder_is_split_as_in_the_paper_and_named_by_its_files(tmp_path):
    for name in (f"sw{place}{letter}{digit}p" for place in "ab" for letter in "abcdefghij" for digit in "z123456789"):
        (tmp_path / f"{name}.mpg").write_text(name)
    training, testing = SCRIPT["choose_clips"]([tmp_path], None)
    assert (len(training), len(testing)) == (100, 80)
    assert " ".join(SCRIPT["grid_words"]("swbjzp").words) == "set white by j zero please"
    assert all(clip.transcript.words[3] == clip.video.stem[3] for clip in training + testing)
