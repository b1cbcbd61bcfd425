"""How fast live sessions run, how soon they answer, and whether a long one drifts or grows. Needs psutil."""

import argparse
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import psutil

from lipwright.api.session import LOOK_AHEAD_MS, LiveFrame, Session
from lipwright.avatar.avatar import Avatar
from lipwright.media.sound import read_sound

RATE, CHUNK = 24_000, 480
"""A speech synthesizer's usual rate, so that resampling is counted, and 20 ms of it."""


def looped(sound: np.ndarray, start: int, count: int) -> np.ndarray:
    return sound.take(np.arange(start, start + count), mode="wrap")


def stream(session: Session, sound: np.ndarray, duration_s: float) -> Iterator[LiveFrame]:
    """The frames of one unbroken utterance, pushed as fast as the session takes it."""
    for start in range(0, round(duration_s * RATE), CHUNK):
        session.push(looped(sound, start, CHUNK))
        yield from session.frames()


def load(sessions: list[Session], sound: np.ndarray, duration_s: float) -> str:
    cpu_s, wall_s = time.process_time(), time.perf_counter()
    with ThreadPoolExecutor(len(sessions)) as pool:
        counts = list(pool.map(lambda session: sum(1 for _ in stream(session, sound, duration_s)), sessions))
    cpu_s, wall_s, made_s = (
        time.process_time() - cpu_s,
        time.perf_counter() - wall_s,
        counts[0] / sessions[0].format.rate,
    )
    return f"CPU {cpu_s / made_s:.2f} and wall {wall_s / made_s:.2f} of real time"


def first_frame(session: Session, sound: np.ndarray) -> str:
    """With each chunk pushed when a microphone would have finished hearing it."""
    began_s, pushed = time.perf_counter(), 0
    while not next(session.frames(), None):
        time.sleep(max(began_s + (pushed + CHUNK) / RATE - time.perf_counter(), 0))
        session.push(looped(sound, pushed, CHUNK))
        pushed += CHUNK
    return f"{1000 * (time.perf_counter() - began_s) - session.look_ahead_ms:.0f} ms past the look-ahead"


def endurance(session: Session, sound: np.ndarray, duration_s: float) -> str:
    played, drift_s, wrong, settled_bytes, process = 0, 0.0, 0, 0, psutil.Process()
    for frame in stream(session, sound, duration_s):
        drift_s = max(drift_s, abs(frame.time_s - played / RATE))
        wrong += not np.array_equal(frame.sound, looped(sound, played, len(frame.sound)))
        played += len(frame.sound)
        if not settled_bytes and frame.time_s >= duration_s / 5:
            settled_bytes = process.memory_info().rss
    return (
        f"drift at most {1000 * drift_s:.3f} ms; {wrong} frames with the wrong sound; "
        f"{1000 * session.queued_s:.0f} ms queued at the end; resident memory {settled_bytes / 1e6:.0f} MB "
        f"a fifth of the way in, and {(process.memory_info().rss - settled_bytes) / 1e6:+.1f} MB from there"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("avatars", type=Path, nargs="+")
    parser.add_argument("sound", type=Path, help="speech, which is repeated as needed")
    parser.add_argument("--seconds", type=float, default=30, help="how long to measure the load for")
    parser.add_argument("--minutes", type=float, default=10, help="how long to watch drift and memory for; 0 skips it")
    parser.add_argument("--look-ahead-ms", type=float, default=LOOK_AHEAD_MS)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    sound = np.concatenate(list(read_sound(options.sound, rate=RATE, layout="mono")), axis=1)[0].clip(-1, 1)
    for path in options.avatars:
        avatar = Avatar.load(path)

        def session(avatar: Avatar = avatar) -> Session:
            return Session(avatar, rate=RATE, look_ahead_ms=options.look_ahead_ms)

        picture = avatar.loop.format
        print(f"{path.name}: {picture.width}x{picture.height} at {float(picture.rate):.5g} fps, 20 ms chunks")
        print(f"  first frame:   {first_frame(session(), sound)} of {options.look_ahead_ms:g} ms")
        print(f"  one session:   {load([session()], sound, options.seconds)}")
        print(f"  four sessions: {load([session() for _ in range(4)], sound, options.seconds)}", flush=True)
        if options.minutes:
            print(f"  {options.minutes:g} minutes:    {endurance(session(), sound, 60 * options.minutes)}")


if __name__ == "__main__":
    main()
