"""Lectures, interviews, things in the way, and fixing one passage. Lossless output shows what reached the encoder."""

import cv2
import numpy as np
import pytest
from scenes import Scene, changes, identical, mouth, r, scene, speech, wav

import lipwright
from lipwright import LipwrightError
from lipwright.face.geometry import LIP_OPENING
from lipwright.face.track import DRAWING_LIMITS
from lipwright.face.tracker import track_faces
from lipwright.media.video import read_frames

LOSSLESS = {"quality": "lossless"}


@pytest.fixture(scope="module")
def talks(sample):
    return [scene(sample / "footage" / f"0{n}.mp4") for n in (1, 2, 3)]


@pytest.fixture(scope="module")
def talkers(recordings):
    return [scene(path) for path in sorted((recordings / "other-voices").iterdir())]


def slide(frames, photograph=None):
    picture = np.full((384, 384, 3), 235, np.uint8)
    cv2.putText(picture, "Agenda", (30, 60), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (20, 20, 90), 3)
    if photograph is not None:
        picture[100:356, 64:320] = cv2.resize(photograph, (256, 256))
    return Scene([picture] * frames, np.zeros(640 * frames))


def test_a_lecture_keeps_its_times_and_its_slides(talks, sample, tmp_path, caplog):
    lecture = talks[0] + slide(20) + talks[1] + slide(25, talks[0].pictures[0]) + talks[2]
    source = lecture.write(tmp_path / "lecture.mp4")
    new = wav(tmp_path / "new.wav", np.tile(speech(sample / "new.flac"), 3))
    result = lipwright.dub(source, new, tmp_path / "out.mp4", **LOSSLESS)

    ends = np.cumsum([len(talks[0].pictures), 20, len(talks[1].pictures), 25])
    on_slide = np.searchsorted(ends, np.arange(len(lecture.pictures)), side="right") % 2 == 1
    assert np.array_equal(identical(source, result.path), on_slide)
    assert [f.time_s for f in read_frames(result.path)] == pytest.approx([f.time_s for f in read_frames(source)])
    assert np.ravel(result.untouched_s) == pytest.approx(ends / 25)
    assert "Left untouched" in caplog.text


@pytest.mark.parametrize(("speaks", "face", "drawn"), [(0, None, 0), (1, None, 1), (1, 1, 0)])
def test_side_by_side_only_one_mouth_changes(talkers, sample, tmp_path, speaks, face, drawn):
    # The other person's lips move too, but not with this sound.
    pair = [talkers[0].pictures, talkers[2].pictures]
    pair[1 - speaks] = pair[1 - speaks][::-1]
    both = Scene([np.hstack(two) for two in zip(*pair, strict=True)], talkers[2 * speaks].sound)
    source = both.write(tmp_path / "two.mp4")
    changed = changes(
        source, lipwright.dub(source, sample / "new.flac", tmp_path / "o.mp4", face=face, **LOSSLESS).path
    )
    halves = np.split(changed, 2, axis=2)
    assert halves[drawn].any(axis=(1, 2)).all()
    assert not halves[1 - drawn].any()


def test_in_alternating_shots_the_listeners_are_left_alone(talkers, sample, tmp_path):
    speaker, shots, expected = talkers[3], Scene([], np.zeros(0)), []
    for listener in (talkers[0], talkers[1], talkers[2], talkers[4]):
        shots += speaker + Scene(listener.pictures[:-26:-1], speaker.sound[640 * 20 : 640 * 45])
        expected += [False] * 75 + [True] * 25
    source = shots.write(tmp_path / "interview.mp4")
    assert (
        identical(source, lipwright.dub(source, sample / "new.flac", tmp_path / "o.mp4", **LOSSLESS).path).tolist()
        == expected
    )


def test_a_listener_under_a_voice_over_is_not_taken_for_the_speaker(talks, sample, tmp_path):
    silent = [picture for talk in talks for picture in talk.pictures[-7:]] * 3
    source = Scene(silent, talks[0].sound[6400:]).write(tmp_path / "listener.mp4")
    with pytest.raises(LipwrightError, match="nobody's lips"):
        lipwright.dub(source, sample / "new.flac", tmp_path / "o.mp4")


def test_footage_of_someone_else_is_refused(avatar, recordings, sample, tmp_path):
    with pytest.raises(LipwrightError, match="someone other"):
        lipwright.render(avatar, sample / "new.flac", tmp_path / "o.mp4", onto=recordings / "other-voices/brbk7n.mpg")
    assert not list(tmp_path.iterdir())


def test_a_talker_is_not_drawn_on_another_with_the_same_backdrop(recordings, sample, tmp_path):
    first, *others = sorted((recordings / "other-voices").iterdir())
    avatar = lipwright.train(first)
    for other in others:
        with pytest.raises(LipwrightError, match="avatar's person"):
            lipwright.render(avatar, sample / "new.flac", tmp_path / "o.mp4", onto=other)


@pytest.mark.parametrize("colour", [(25, 25, 30), (40, 60, 200), (190, 135, 110)], ids=["black", "blue", "hand"])
def test_an_object_crossing_the_chin_stays_in_front_and_nowhere_else(talks, sample, tmp_path, colour):
    whole = talks[0] + talks[1]
    masks = np.zeros((len(whole.pictures), 384, 384), np.uint8)
    for i in range(25, 75):
        x = 60 + 5 * (i - 25)
        cv2.line(masks[i], (x, 262), (x + 30, 384), 1, 36)
    source = whole.mapped(lambda p, i: np.where(masks[i, ..., None], np.uint8(colour), p)).write(tmp_path / "mic.mp4")
    new = wav(tmp_path / "new.wav", np.tile(speech(sample / "new.flac"), 2)[: len(whole.sound)])
    output = lipwright.dub(source, new, tmp_path / "out.mp4", **LOSSLESS).path

    changed = changes(source, output)
    assert changed[40:60].any(axis=(1, 2)).all(), "the mouth is still drawn"
    assert (changed[masks > 0] > 8).mean() < 0.005
    solid = np.ones((7, 7), np.uint8)
    for picture, before, mask in zip(scene(output).pictures, whole.pictures, masks, strict=False):
        now, then = (np.abs(p.astype(int) - colour).max(axis=2) < 9 for p in (picture, before))
        stray = now & ~then & ~cv2.dilate(mask, solid).astype(bool)
        assert not cv2.erode(stray.astype(np.uint8), solid)[240:].any()


def test_fixing_passages_leaves_the_rest_and_eases_in_and_out(talks, sample, tmp_path):
    source = (talks[0] + talks[1]).write(tmp_path / "talk.mp4")
    new = speech(sample / "new.flac")
    passages = [wav(tmp_path / "a.wav", new[8000:27200]), wav(tmp_path / "b.wav", new[30000:46000])]
    output = lipwright.dub(source, passages, tmp_path / "out.mp4", at=[1.0, 5.0], **LOSSLESS).path

    size = changes(source, output).mean(axis=(1, 2))
    frames = np.arange(len(size))
    inside = ((frames > 25) & (frames < 55)) | ((frames > 125) & (frames < 150))
    assert np.array_equal(~identical(source, output), inside)
    assert size[[26, 54, 126, 149]].max() < 0.5 * np.median(size[inside])
    before, after = speech(source), speech(output)
    assert r(before[:15500], after[:15500]) > 0.99
    assert r(before[36000:79000], after[36000:79000]) > 0.99
    assert r(new[8400:26800], after[16400:34800]) > 0.99
    assert (
        np.abs(np.diff(after[15900:16100])).max()
        < 1.5 * np.abs(np.diff(np.r_[before[15900:16100], 0, 0])).max() + np.abs(np.diff(new[8000:8100])).max()
    )


def test_overlapping_or_misplaced_passages_are_refused_before_any_work(sample, tmp_path):
    video, new = sample / "footage/01.mp4", sample / "new.flac"
    for at, sounds, cause in [([0.5, 1], [new, new], "past the start"), (60, new, "outside"), ([1, 2], new, "each")]:
        with pytest.raises(LipwrightError, match=cause):
            lipwright.dub(video, sounds, tmp_path / "o.mp4", at=at, progress=lambda *_: pytest.fail("work began"))


def test_a_face_that_shrinks_away_fades_out(avatar, talks, sample, tmp_path):
    def receding(picture, i):
        zoom = cv2.getRotationMatrix2D((192, 192), 0, np.interp(i, [20, 80], [1, 0.17]))
        return cv2.warpAffine(picture, zoom, (384, 384), borderMode=cv2.BORDER_REPLICATE)

    source = talks[0].mapped(receding).write(tmp_path / "away.mp4")
    [result] = lipwright.render(avatar, sample / "new.flac", tmp_path / "o.mp4", onto=source, **LOSSLESS)
    same = identical(source, result.path)
    assert np.count_nonzero(np.diff(same)) == 1 and not same[:60].any() and same[-5:].all()
    last = np.flatnonzero(~same)[-1]
    size = changes(source, result.path).sum(axis=(1, 2))
    assert size[last] < 0.4 * size[last - 5]


def test_only_range_soundtrack_and_save_avatar(talks, sample, tmp_path):
    source = talks[0].write(tmp_path / "talk.mp4")
    tone = 0.2 * np.sin(np.arange(64000) * 0.2) * np.linspace(0, 1, 64000)
    options = {"only": [(1.0, 2.0)], "soundtrack": wav(tmp_path / "mix.wav", tone), **LOSSLESS}
    whole = lipwright.dub(
        source, sample / "new.flac", tmp_path / "a.mp4", save_avatar=tmp_path / "kept", **options
    ).path
    assert np.flatnonzero(~identical(source, whole)).tolist() == list(range(26, 50))
    assert r(speech(whole), tone) > 0.99

    [part] = lipwright.render(
        tmp_path / "kept", sample / "new.flac", tmp_path / "b.mp4", onto=source, preview=(0.8, 2.4), **options
    )
    assert len(opening := mouth(part.path)[:, LIP_OPENING]) == 40
    assert r(opening, mouth(whole)[20:, LIP_OPENING]) > 0.95
    assert r(speech(part.path)[:25000], tone[12800:]) > 0.99


def placed(picture, size, width, height):
    frame = np.full((height, width, 3), 90, np.uint8)
    frame[height // 2 : height // 2 + size, width // 5 : width // 5 + size] = cv2.resize(
        picture, (size, size), interpolation=cv2.INTER_AREA
    )
    return frame


HARD = {
    "small in 1080p": lambda p, i: placed(p, 200, 1920, 1080),
    "small in 4K": lambda p, i: placed(p, 384, 3840, 2160),
    "tilted": lambda p, i: cv2.warpAffine(p, cv2.getRotationMatrix2D((192, 192), 35, 1), (384, 384)),
    "dim": lambda p, i: p // 7,
}


@pytest.mark.parametrize("case", HARD)
def test_hard_faces_are_tracked(talks, sample, tmp_path, case):
    source = Scene(talks[0].pictures[:90:6], talks[0].sound[:9600]).mapped(HARD[case]).write(tmp_path / "hard.mp4")
    assert len(opening := mouth(source)[:, LIP_OPENING]) == 15
    assert r(opening, np.load(sample / "truth.npz")["01"]["lip_opening"][::6]) > 0.8


def test_glasses_a_beard_and_dark_skin_are_tracked(recordings):
    for path in (recordings / "other-voices").iterdir():
        [track] = track_faces(path).tracks
        assert len(track) == 75 and track.within(DRAWING_LIMITS).all()
