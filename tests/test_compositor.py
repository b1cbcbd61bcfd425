"""The compositor, on the generated sample. The face tracker says where the drawn lips are."""

from dataclasses import replace

import numpy as np
import pytest

from lipwright.face.geometry import LIP_OPENING, LIP_WIDTH, MUZZLE, TOP, measure, project
from lipwright.face.networks import FaceNetworks
from lipwright.face.tracker import follow
from lipwright.media.frame import Frame, planes
from lipwright.synthesis.compositor import Compositor


@pytest.fixture(scope="module")
def frame(avatar):
    return next(avatar.loop.pixels())


@pytest.fixture(scope="module")
def face(avatar):
    return avatar.loop.faces[:1]


def exemplar_with(avatar, opening):
    return int(np.argmin(np.abs(avatar.bank.targets.lip_opening - opening)))


def drawn(avatar, frame, face, exemplar, change=(0, 0, 0, 0, 0)):
    measures = avatar.bank.targets.measures[[exemplar]] + change
    [pixels] = Compositor(avatar.bank).draw(np.array([exemplar]), measures, face, [frame.copy()])
    return pixels


def measured(pixels):
    [track] = follow([Frame(number / 25, pixels) for number in range(4)], 25, FaceNetworks())[2]
    return measure(track.posed.shapes[-1])


@pytest.mark.parametrize("opening", [0, 0.05, 0.12])
def test_the_lips_open_as_far_as_asked(avatar, frame, face, opening):
    exemplar = exemplar_with(avatar, opening)
    seen = measured(drawn(avatar, frame, face, exemplar))
    assert seen[LIP_OPENING] == pytest.approx(avatar.bank.targets.lip_opening[exemplar], abs=0.015)


def test_one_exemplar_is_warped_to_other_shapes(avatar, frame, face):
    exemplar = exemplar_with(avatar, 0.08)
    changes = [(0, 0, 0, 0, 0), (0.03, 0, 0.03, 0, 0), (0, -0.05, 0, 0, 0)]
    plain, opened, rounded = (measured(drawn(avatar, frame, face, exemplar, change)) for change in changes)
    assert (opened - plain)[LIP_OPENING] == pytest.approx(0.03, abs=0.012)
    assert (rounded - plain)[LIP_WIDTH] == pytest.approx(-0.05, abs=0.02)


def test_only_the_lower_face_changes_and_nothing_at_no_opacity(avatar, frame, face):
    exemplar, [points] = exemplar_with(avatar, 0.12), project(face.shapes, face.cameras)
    rows, columns = np.nonzero(
        np.abs(planes(drawn(avatar, frame, face, exemplar))[0] - planes(frame)[0].astype(int)) > 2
    )
    eye_span = np.linalg.norm(face.cameras[0, 0, :3])
    assert rows.min() > points[MUZZLE + TOP, 1] - 0.35 * eye_span
    assert np.abs(columns - points[MUZZLE + TOP, 0]).max() < eye_span
    assert np.array_equal(drawn(avatar, frame, replace(face, opacities=np.zeros(1)), exemplar), frame)


def test_the_mouth_takes_the_frames_exposure(avatar, frame, face):
    def dimmed(pixels):
        result = pixels.copy()
        planes(result)[0][:] = 16 + (planes(pixels)[0] - 16.0) / 2 + 0.5
        return result

    exemplar = exemplar_with(avatar, 0.12)
    before, after = drawn(avatar, dimmed(frame), face, exemplar), dimmed(drawn(avatar, frame, face, exemplar))
    assert np.abs(planes(before)[0].astype(int) - planes(after)[0]).max() <= 4


def test_what_is_in_front_of_the_face_stays(avatar, frame, face):
    masks = np.zeros((1, 32, 32), bool)
    masks[:, :, :16] = True
    half_hidden = replace(face, occlusions=np.packbits(masks, axis=2))
    changed = planes(drawn(avatar, frame, half_hidden, exemplar_with(avatar, 0.12)))[0] != planes(frame)[0]
    middle = round(project(face.shapes, face.cameras)[0, MUZZLE + TOP, 0])
    assert not changed[:, : middle - 10].any() and changed[:, middle + 10 :].sum() > 500
