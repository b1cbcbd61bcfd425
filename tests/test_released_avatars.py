"""Avatars saved by released versions, made from the generated sample. Every later version must open them whole.

The paper's method never used its version 1 copy of the prior, so in that file the prior's weights are zeroed and the
members deflated, to keep it small.
"""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scenes import mouth, r, speech

import lipwright
from lipwright.avatar.avatar import AVATAR
from lipwright.face.geometry import LIP_OPENING, LIP_WIDTH
from lipwright.motion.targets import MOUTH_DIMENSIONS
from lipwright.runtime.archive import split_arrays

FOLDER = Path(__file__).with_name("avatars")
# The method, and the correlations of opening and width with the truth when the release that saved it rendered it.
RELEASED = {"version-1": ("default", 0.856, 0.879), "version-1-paper": ("paper", 0.838, 0.830)}


def stored_arrays(path):
    with zipfile.ZipFile(path) as archive:
        return {name: np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")}


def test_every_fixture_is_tested():
    assert {path.stem for path in FOLDER.iterdir()} == set(RELEASED)


@pytest.mark.parametrize("name", RELEASED)
def test_it_opens_whole(name, tmp_path):
    avatar = lipwright.Avatar.load(FOLDER / f"{name}.avatar")
    assert lipwright.info(avatar)["method"] == RELEASED[name][0]
    kept = [*split_arrays(AVATAR.dump(avatar))[1].values(), avatar.bank.targets.vectors]
    # Version 2 has columns for teeth and tongue, which version 1 lacks.
    kept += [np.delete(array, [5, 6], axis=-1) for array in kept if array.shape[-1] == MOUTH_DIMENSIONS]
    for place, array in stored_arrays(FOLDER / f"{name}.avatar").items():
        if place.startswith("prior/") and RELEASED[name][0] == "paper":
            continue
        if ".leave." in place:  # the networks' mean became a sum, and their two sets of measures one
            array = np.float32(array) / 2
            array = np.concatenate([array[:-10], (array[-10:-5] + array[-5:]) / 2, 0 * array[:2]])
        assert any(np.array_equal(array, other) for other in kept), place
    avatar.save(tmp_path / "again.avatar")
    assert lipwright.Avatar.load(tmp_path / "again.avatar").digest == avatar.digest


@pytest.mark.parametrize("name", RELEASED)
def test_it_speaks_as_well_as_it_did_and_still_recognises(name, sample, tmp_path):
    path, truth, (_, opening_r, width_r) = (
        FOLDER / f"{name}.avatar",
        np.load(sample / "truth.npz")["new"],
        RELEASED[name],
    )
    [result] = lipwright.render(path, sample / "new.flac", tmp_path / "out.mp4")
    seen = mouth(result.path)
    assert r(seen[:, LIP_OPENING], truth["lip_opening"]) > opening_r - 0.02
    assert r(seen[:, LIP_WIDTH], truth["lip_width"]) > width_r - 0.05
    [heard] = lipwright.recognize(path, sample / "footage/01.mp4").values()
    assert heard.text == (sample / "footage/01.txt").read_text().strip()


def test_a_new_row_in_the_phone_table_changes_no_avatar(sample, tmp_path):
    package = shutil.copytree(Path(lipwright.__file__).parent, tmp_path / "lipwright")
    with (package / "speech" / "phones.tsv").open("a") as table:
        table.write("Q\tpuffed\tuvular-closed\tvoiceless\n")
    program = (
        "import sys, numpy, lipwright; from lipwright.speech.phones import read_phone_table as table;"
        "assert 'Q' in table(); trajectory = lipwright.Avatar.load(sys.argv[1]).trajectory();"
        "print(trajectory.of_whole(numpy.load('sound.npy'), numpy.arange(50) / 25).lip_opening.tolist())"
    )
    np.save(tmp_path / "sound.npy", sound := speech(sample / "new.flac"))
    printed = subprocess.check_output([sys.executable, "-c", program, FOLDER / "version-1.avatar"], cwd=tmp_path)
    expected = lipwright.Avatar.load(FOLDER / "version-1.avatar").trajectory().of_whole(sound, np.arange(50) / 25)
    assert json.loads(printed) == pytest.approx(expected.lip_opening, abs=1e-4)
