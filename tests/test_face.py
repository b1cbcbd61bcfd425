"""The visual features and the pose, against independent answers."""

import numpy as np
import pytest
from scipy.fft import dctn
from scipy.spatial.transform import Rotation

from lipwright.face.features import mouth_features, mouth_picture, zigzag
from lipwright.face.geometry import measure, pose
from lipwright.face.tracker import track_faces
from lipwright.media.frame import planes

# The start of the scan in ITU-T T.81, figure 5, as indices into an 8x8 block.
JPEG_SCAN = [0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6]


def test_the_scan_is_jpegs():
    assert zigzag(8, len(JPEG_SCAN)).tolist() == JPEG_SCAN


def test_features_equal_scipys_dct_of_the_halved_planes():
    picture = np.random.default_rng(0).integers(0, 256, (96, 64), np.uint8)
    expected = []
    for plane, count in zip(planes(picture), (78, 10, 10), strict=True):
        side = len(plane) // 2
        spectrum = dctn(plane.reshape(side, 2, side, 2).mean(axis=(1, 3)), norm="ortho")
        diagonals = ([spectrum[row, d - row] for row in range(d + 1)][:: 1 if d % 2 else -1] for d in range(12))
        expected += [value for diagonal in diagonals for value in diagonal][:count]
    np.testing.assert_allclose(mouth_features(picture), expected, atol=0.01)


def test_compensation_takes_the_low_band_from_the_estimate_and_the_rest_from_the_exemplar():
    flat, striped = np.full((96, 64), 100, np.uint8), np.full((96, 64), 160, np.uint8)
    striped[:64] += np.uint8(np.arange(64) // 2 % 2 * 20)
    plain, compensated = (planes(mouth_picture(mouth_features(flat), detail))[0] for detail in (None, striped))
    assert plain.std() == 0 and plain.mean() == 100
    assert compensated.mean() == pytest.approx(100, abs=0.5) and compensated.std() > 5


def test_measures_do_not_change_when_the_head_turns_moves_or_grows(sample):
    points = track_faces(sample / "footage/01.mp4").tracks[0].points
    turned = 2.5 * points @ Rotation.from_euler("zyx", [30, 20, -10], degrees=True).as_matrix().T + (400, -90, 7)
    np.testing.assert_allclose(measure(pose(turned).shapes), measure(pose(points).shapes), atol=1e-4)
    np.testing.assert_allclose(pose(turned).eye_spans, 2.5 * pose(points).eye_spans, rtol=1e-4)
