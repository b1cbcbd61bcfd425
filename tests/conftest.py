import os
from pathlib import Path

import pytest
from hypothesis import settings

import lipwright
from lipwright.api.demonstration import SAMPLE

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    """The generated sample: footage/01.mp4 to 12.mp4 with transcripts, new.flac, and truth.npz."""
    return SAMPLE


@pytest.fixture(scope="session")
def recordings():
    folder = Path(os.environ.get("LIPWRIGHT_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not folder.is_dir():
        pytest.skip("the real recordings are not here; name their folder in LIPWRIGHT_TEST_DATA")
    return folder


def trained(tmp_path_factory, clips, **options):
    path = tmp_path_factory.mktemp("avatar") / "sample.avatar"
    lipwright.train(sorted((SAMPLE / "footage").glob("*.mp4"))[:clips], path, **options)
    return path


@pytest.fixture(scope="session")
def avatar_file(tmp_path_factory):
    """The default method, from the sample's first four clips, without transcripts."""
    return trained(tmp_path_factory, 4, transcripts=False)


@pytest.fixture(scope="session")
def paper_avatar_file(tmp_path_factory):
    """The paper's method, from the sample's first ten clips."""
    return trained(tmp_path_factory, 10, method="paper")


@pytest.fixture(scope="session")
def avatar(avatar_file):
    return lipwright.Avatar.load(avatar_file)
