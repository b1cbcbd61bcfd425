"""Sync, sharpness and flicker on a real person, who is learned from 45 s of free speech and then says the next 12 s."""

import cv2
import numpy as np
import pytest
from scenes import Scene, r, scene, wav

import lipwright
from lipwright.face.crop import crop
from lipwright.face.geometry import measure, mouth_region
from lipwright.face.tracker import track_faces
from lipwright.media.frame import planes
from lipwright.media.video import read_frames


def seen(path):
    """The face's shape and its mouth's luma in each frame, through the footage's jump cuts."""
    shapes, cameras, _ = map(np.concatenate, zip(*(track.posed for track in track_faces(path).tracks), strict=True))
    regions = map(mouth_region, shapes, cameras)
    mouths = [
        planes(crop(frame.pixels, region, 96))[0] for frame, region in zip(read_frames(path), regions, strict=True)
    ]
    return shapes, np.array(mouths, np.float32)


@pytest.fixture(scope="module")
def real_and_made(recordings, tmp_path_factory):
    folder, (pictures, sound) = (
        tmp_path_factory.mktemp("real"),
        scene(recordings / "people/free-speech/anchor.mp4", 1425),
    )
    avatar = lipwright.train(Scene(pictures[:1125], sound[: 640 * 1125]).write(folder / "first.mp4"))
    real = Scene(pictures[1125:], sound[640 * 1125 :]).write(folder / "rest.mp4")
    [made] = lipwright.render(avatar, wav(folder / "speech.wav", sound[640 * 1125 :]), folder / "made.mp4")
    return seen(real), seen(made.path), round(avatar.training.offset_ms / 40)


def test_the_lips_follow_the_real_ones(real_and_made):
    (real, _), (made, _), late = real_and_made
    real, made = np.roll(measure(real), late, axis=0), measure(made)
    early, on_time, behind = (r(np.roll(real[:, 0], shift), made[:, 0]) for shift in (-2, 0, 2))
    assert on_time > max(early, behind, 0.65)
    assert 0.8 < made[:, 0].std() / real[:, 0].std() < 1.25


def test_the_mouth_is_as_sharp_as_the_real_one(real_and_made):
    real, made = (np.mean([cv2.Laplacian(m, cv2.CV_32F).std() for m in mouths]) for _, mouths in real_and_made[:2])
    assert 0.85 < made / real < 1.15


def test_the_mouth_flickers_little_more_than_the_real_one(real_and_made):
    real, made = (np.abs(np.diff(mouths, 2, axis=0)).mean() for _, mouths in real_and_made[:2])
    assert 0.7 < made / real < 1.2  # release 0.1.0 gives 1.17
