"""Untidy files from end to end: through train, render, dub and the command line."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from media_files import heard, packets, sound, subtitles, video, write

import lipwright
from lipwright.media.container import probe
from lipwright.media.frame import join_planes, planes
from lipwright.media.sound import read_speech
from lipwright.media.video import read_format, read_frames
from lipwright.runtime.errors import LipwrightError

RATE = 16000


@pytest.fixture(scope="module")
def clip(sample):
    return sample / "footage" / "01.mp4"


@pytest.fixture(scope="module")
def pictures(clip):
    return [frame.pixels for frame in read_frames(clip)]


@pytest.fixture(scope="module")
def speech(clip):
    return heard(clip, RATE)


def wav(path, samples, layout="mono"):
    return write(path, sound(samples, "pcm_s16le", rate=RATE, layout=layout), kind="wav")


def held_sideways(pictures, **traits):
    """A video track as a phone stores it: on its side, full range, with a matrix that turns it upright."""
    turned = [join_planes(*map(np.rot90, planes(pixels))) for pixels in pictures]
    return video(pictures=turned, turn=[[0, 1], [-1, 0]], color_range=2, **traits)


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.fixture(scope="module")
def clean_avatar_file(clip, tmp_path_factory):
    lipwright.train(clip, path := tmp_path_factory.mktemp("clean") / "a.avatar", transcripts=False)
    return path


def test_the_same_footage_gives_the_same_avatar(clip, clean_avatar_file, tmp_path):
    (copy := tmp_path / "another name.mp4").write_bytes(clip.read_bytes())
    lipwright.train(copy, tmp_path / "a.avatar")
    assert (tmp_path / "a.avatar").read_bytes() == clean_avatar_file.read_bytes()


def test_an_untidy_folder_trains_as_a_clean_file_does(clip, pictures, speech, clean_avatar_file, tmp_path, caplog):
    early = np.concatenate([np.zeros(RATE // 2, np.float32), speech / 20])
    tracks = (
        held_sideways(pictures, times_s=0.5 + np.arange(len(pictures)) / 25, pix_fmt="yuv420p10le"),
        sound(np.stack([0 * early, early]), rate=RATE, layout="stereo"),
    )
    write(tmp_path / "-prise é.MOV", *tracks, kind="mov")
    (tmp_path / "broken.mp4").write_bytes(clip.read_bytes()[:20_000])
    (tmp_path / "notes.pdf").write_text("stray")
    untidy, clean = lipwright.train(tmp_path), lipwright.Avatar.load(clean_avatar_file)
    [skipped] = [message for message in caplog.messages if "Skipped" in message]
    assert "broken.mp4" in skipped and "truncated" in skipped
    assert untidy.training.offset_ms == pytest.approx(clean.training.offset_ms, abs=10)
    assert untidy.bank.rim_colours.mean(axis=(0, 2)) == pytest.approx(clean.bank.rim_colours.mean(axis=(0, 2)), abs=1)
    assert np.corrcoef(opening(untidy, clip), opening(clean, clip))[0, 1] > 0.97


def opening(avatar, path):
    trajectory = avatar.trajectory()
    for chunk in read_speech(path):
        trajectory.push(chunk)
    trajectory.finish()
    return trajectory.at(np.arange(0, 3, 0.04)).lip_opening


@pytest.mark.parametrize("gain", [0.01, 20], ids=["very quiet", "clipped"])
def test_the_level_makes_little_difference(avatar, clip, speech, tmp_path, gain):
    usual, changed = opening(avatar, clip), opening(avatar, wav(tmp_path / "a.wav", (gain * speech).clip(-1, 1)))
    assert np.corrcoef(usual, changed)[0, 1] > 0.9 and changed.std() == pytest.approx(usual.std(), rel=0.25)


@pytest.mark.parametrize("cause", ["has no sound", "no speech", "no face", "too short"])
def test_footage_that_cannot_be_learned_from(pictures, speech, tmp_path, cause):
    frames = 40 if cause == "too short" else 55
    tracks = [video(pictures=None if cause == "no face" else pictures, times_s=np.arange(frames) / 25)]
    if cause != "has no sound":
        tracks.append(sound(speech[: frames * RATE // 25] * (cause != "no speech"), rate=RATE))
    with pytest.raises(LipwrightError, match=rf"a\.mp4: .*{cause}"):
        lipwright.train(write(tmp_path / "a.mp4", *tracks), tmp_path / "a.avatar")
    assert not (tmp_path / "a.avatar").exists()


def test_sounds_with_one_stem_silence_and_a_broken_file_in_one_batch(avatar, speech, tmp_path, caplog):
    (folder := tmp_path / "other").mkdir()
    said = [wav(path, speech[RATE // 2 : RATE]) for path in (tmp_path / "a.wav", folder / "a.wav")]
    silence = wav(tmp_path / "A.WAV.wav", np.zeros(RATE, np.float32))
    (broken := tmp_path / "broken.wav").write_bytes(silence.read_bytes()[:9000])
    with pytest.raises(LipwrightError, match="1 of 4 outputs"):
        lipwright.render(avatar, [*said, silence, broken], tmp_path / "out")
    first, second, third = sorted((tmp_path / "out").iterdir(), key=lambda path: probe(path).duration_s)
    assert first.read_bytes() == second.read_bytes(), "the same input gave different frames"
    assert probe(third).duration_s == pytest.approx(1, abs=0.01) and "broken.wav: the file is truncated" in caplog.text


def test_onto_a_mute_sideways_video_of_variable_rate(avatar, pictures, speech, tmp_path):
    times_s = np.cumsum([0, *[0.04, 0.03, 0.04, 0.09] * 6])
    source = write(tmp_path / "in.mov", held_sideways(pictures, times_s=1 + times_s, colorspace=1))
    lipwright.render(avatar, wav(tmp_path / "a.wav", speech[RATE : 2 * RATE]), path := tmp_path / "a.mp4", onto=source)
    frames = list(read_frames(path))
    assert [frame.time_s for frame in frames] == pytest.approx(times_s, abs=1e-3)
    assert read_format(path)[0] == read_format(source)[0] and probe(path).has_sound
    assert max(difference(frame.pixels[:150], old[:150]) for frame, old in zip(frames, pictures, strict=False)) < 2
    assert max(np.abs(frame.pixels.astype(int) - old).max() for frame, old in zip(frames, pictures, strict=False)) > 60


def test_dubbing_one_passage_of_a_video_whose_sound_starts_first(pictures, speech, tmp_path):
    times_s, passage = np.arange(len(pictures)) / 25, speech[RATE : RATE + RATE // 2]
    source = write(
        tmp_path / "in.mkv",
        video(pictures=pictures, times_s=0.5 + times_s),
        sound(np.concatenate([np.zeros(RATE // 2, np.float32), speech]), "flac", rate=RATE),
        subtitles("subrip", [("Hello", 1.5, 2)]),
    )
    lipwright.dub(source, wav(tmp_path / "a.wav", passage), path := tmp_path / "out.mkv", at=2, quality="lossless")
    changed = [not np.array_equal(a.pixels, b.pixels) for a, b in zip(*map(read_frames, (source, path)), strict=True)]
    assert times_s[changed].min() == pytest.approx(2, abs=0.09) and times_s[changed].max() == pytest.approx(
        2.45, abs=0.05
    )
    expected, origin_s = speech.copy(), read_format(path)[1]
    expected[2 * RATE : 2 * RATE + len(passage)] = passage
    assert np.corrcoef(heard(path, RATE, origin_s=origin_s)[: 3 * RATE], expected[: 3 * RATE])[0, 1] > 0.98
    assert packets(path, "subtitles") == [(pytest.approx(1 + origin_s), pytest.approx(0.5), b"Hello")]


def test_no_output_replaces_an_input_or_without_force_anything(avatar_file, clip, speech, tmp_path):
    (footage := tmp_path / "a.mp4").write_bytes(clip.read_bytes())
    said = wav(tmp_path / "b.wav", speech)
    for run in (
        lambda: lipwright.train(tmp_path, footage, force=True),
        lambda: lipwright.render(avatar_file, footage, footage, force=True),
        lambda: lipwright.render(avatar_file, [footage], tmp_path, force=True),
        lambda: lipwright.render(avatar_file, said, footage, onto=footage, force=True),
        lambda: lipwright.dub(footage, said, footage, force=True),
        lambda: lipwright.dub(footage, said, tmp_path / "new.mp4", save_avatar=footage, force=True),
    ):
        with pytest.raises(LipwrightError, match="would replace an input"):
            run()
    for run in (
        lambda: lipwright.train(clip, footage),
        lambda: lipwright.render(avatar_file, said, footage),
        lambda: lipwright.dub(clip, said, footage),
    ):
        with pytest.raises(LipwrightError, match="use --force"):
            run()
    assert footage.read_bytes() == clip.read_bytes()


def command(*arguments, **options):
    arguments = [sys.executable, "-m", "lipwright", *map(str, arguments)]
    return subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **options)


def test_a_refusal_is_one_line_whatever_the_decoders_have_to_say(clip, tmp_path):
    (tmp_path / "-cut short.mp4").write_bytes(clip.read_bytes()[:20_000])
    with command("train", "-o", "a.avatar", "--", "-cut short.mp4", cwd=tmp_path) as run:
        [line] = run.stderr.readlines()
    assert run.returncode == 1 and line.startswith("lipwright: -cut short.mp4: ") and "truncated" in line


def test_a_missing_model_is_one_line(clip, tmp_path):
    with command("train", clip, "-o", tmp_path / "a", env=os.environ | {"LIPWRIGHT_MODELS": str(tmp_path)}) as run:
        [line] = run.stderr.readlines()
    assert run.returncode == 1 and "missing from LIPWRIGHT_MODELS" in line


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sends Ctrl-C to the whole console")
def test_ctrl_c_midway_keeps_the_old_output(avatar_file, speech, tmp_path):
    said, path = wav(tmp_path / "a.wav", np.tile(speech, 20)), tmp_path / "old.mp4"
    path.write_text("old")

    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit it ignored

    with command("render", avatar_file, said, "-o", path, "--force", preexec_fn=heed_ctrl_c) as run:
        while run.poll() is None and not any(tmp_path.glob(".*.part")):
            time.sleep(0.02)
        run.send_signal(signal.SIGINT)
        assert run.stderr.read().strip() in ("", "Aborted!")
    assert run.returncode != 0 and path.read_text() == "old" and set(tmp_path.iterdir()) == {said, path}
