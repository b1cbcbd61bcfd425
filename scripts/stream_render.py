"""Stream each clip's sound through a live session and write STEM.mp4, to score streaming against `render`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lipwright.api.session import LOOK_AHEAD_MS, LiveFrame, Session
from lipwright.avatar.avatar import Avatar
from lipwright.media.frame import Frame
from lipwright.media.sound import read_speech
from lipwright.media.soundtrack import Soundtrack
from lipwright.media.writer import write_video
from lipwright.runtime.files import SOUND_SUFFIXES, VIDEO_SUFFIXES, find_inputs


def streamed(session: Session, sound: np.ndarray, chunk: int) -> Iterator[LiveFrame]:
    for start in range(0, len(sound), chunk):
        session.push(sound[start : start + chunk])
        yield from session.frames()
    session.end_utterance()
    yield from session.frames()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("avatar", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--look-ahead-ms", type=float, default=LOOK_AHEAD_MS)
    parser.add_argument("--chunk-ms", type=float, default=20)
    options = parser.parse_args()
    avatar = Avatar.load(options.avatar)
    for clip in find_inputs(options.folder, SOUND_SUFFIXES | VIDEO_SUFFIXES):
        session, sound = Session(avatar, look_ahead_ms=options.look_ahead_ms), np.concatenate(list(read_speech(clip)))
        frames = streamed(session, sound, max(round(options.chunk_ms * session.rate / 1000), 1))
        # As in `render`, a sliver of sound at the end does not earn a frame.
        end_s = len(sound) / session.rate - 0.3 / session.format.rate
        kept = (Frame(frame.time_s, frame.pixels) for frame in frames if frame.time_s < end_s)
        write_video(options.output / f"{clip.stem}.mp4", kept, session.format, Soundtrack(clip))


if __name__ == "__main__":
    main()
