"""Following every face through a video, and ending its track at each cut."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lipwright.face import geometry, identity
from lipwright.face.crop import crop, square
from lipwright.face.features import MOUTH_SIDE, mouth_features
from lipwright.face.interior import measure_interior
from lipwright.face.networks import FaceNetworks
from lipwright.face.shots import CutDetector
from lipwright.face.track import SHORTEST_TRACK, THUMBNAIL_SIDE, FaceTracks, Track
from lipwright.media.frame import Frame, planes
from lipwright.media.video import read_format, read_frames
from lipwright.runtime.progress import Advance
from lipwright.runtime.threads import ahead

_CHEEKS = np.s_[26:40, 14:50]
"""Of an `identity` portrait."""
_local = threading.local()


@dataclass(frozen=True)
class TrackerOptions:
    most_faces: int = 6
    first_fits: int = 3
    """How often the mesh is fitted to a new face. A detection is loose, and each fit frames the next one better."""
    same_face_distance: float = 0.35
    """Regions whose centres are nearer than this share of their side hold the same face."""
    identity_every_s: float = 0.48
    """How often the identity descriptor and the skin's luma are sampled."""
    smoothing_s: float = 0.08
    """The half-width of the filter that calms the mesh's jitter."""
    search_every_s: float = 1.0
    idle_search_every_s: float = 0.1
    """How often the detector looks for new faces, while some are followed and while none is."""
    tiled_search_every_s: float = 4.0
    idle_tiled_search_every_s: float = 1.0
    """The same, for the search in tiles that finds small faces."""
    least_tiled_px: int = 480
    """A picture whose shorter side is less than this is searched only whole."""
    tiles_across: int = 3
    tile_overlap: float = 0.2
    """As a share of a tile's side."""


def track_faces(path: Path, *, advance: Advance = lambda seconds: None, decode_ahead: bool = False) -> FaceTracks:
    """Find the shots and the faces of a video. `decode_ahead` decodes on a second thread."""
    video_format, origin_s = read_format(path)
    if not hasattr(_local, "networks"):
        _local.networks = FaceNetworks()
    frames = ahead(read_frames(path), 8) if decode_ahead else read_frames(path)
    return FaceTracks(video_format, origin_s, *follow(frames, float(video_format.rate), _local.networks, advance))


def _thumbnail(pixels: np.ndarray, region: np.ndarray) -> np.ndarray:
    y, u, v = planes(crop(pixels, region, 2 * THUMBNAIL_SIDE))
    return np.stack([cv2.resize(y, u.shape, interpolation=cv2.INTER_AREA), u, v])


def _smooth(points: np.ndarray, half: int) -> None:
    """Apply a quadratic Savitzky-Golay filter in place, but not to the lips' heights, which move too fast for it."""
    if half < 2 or len(points) <= 2 * half:
        return
    weights = np.linalg.pinv(np.vander(np.arange(-half, half + 1), 3))[-1]
    for slow in (points[:, geometry.AROUND :], points[:, : geometry.AROUND, 0]):
        slow[half:-half] = sliding_window_view(slow, len(weights), axis=0) @ weights


class _OpenTrack:
    """A track that is still being followed."""

    def __init__(self, first: int, region: np.ndarray, rate: float, options: TrackerOptions) -> None:
        self.first, self.region, self._rate, self._options = first, region, rate, options
        self._rows: list[tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray]] = []
        self._gradients, self._skin_lumas = np.zeros((), np.float32), list[float]()

    def step(self, frame: Frame, networks: FaceNetworks) -> bool:
        """Add a frame, if the face is still there."""
        for _ in range(1 if self._rows else self._options.first_fits):
            if (found := networks.mesh(frame.pixels, self.region)) is None:
                return False
            points, self.region = found[0][geometry.KEPT], found[1]
        [shape], [camera], _ = geometry.pose(points[None])
        region = geometry.mouth_region(shape, camera)
        mouth = crop(frame.pixels, region, MOUTH_SIDE)
        features, interior = mouth_features(mouth), measure_interior(mouth, region, shape, camera)
        if len(self._rows) % max(round(self._options.identity_every_s * self._rate), 1) == 0:
            portrait = planes(crop(frame.pixels, geometry.portrait_region(camera), identity.PORTRAIT_SIDE))[0]
            self._gradients = self._gradients + identity.oriented_gradients(portrait)
            self._skin_lumas.append(float(np.median(portrait[_CHEEKS])))
        thumbnail = _thumbnail(frame.pixels, geometry.lower_face_region(shape, camera))
        self._rows.append((frame.time_s, points, features, interior, thumbnail))
        return True

    def holds_face_of(self, region: np.ndarray) -> bool:
        apart = np.linalg.norm((self.region - region) @ [0.5, 0.5, 1])
        side = max(np.hypot(*self.region[:, 0]), np.hypot(*region[:, 0]))
        return bool(apart < self._options.same_face_distance * side)

    def close(self) -> list[Track]:
        """The finished track, unless it is too short."""
        if len(self._rows) < SHORTEST_TRACK:
            return []
        times_s, points, features, interior, thumbnails = (np.array(column) for column in zip(*self._rows, strict=True))
        _smooth(points, round(self._options.smoothing_s * self._rate))
        descriptor, skin_luma = identity.descriptor(self._gradients), float(np.median(self._skin_lumas))
        return [Track(self.first, times_s, points, features, interior, thumbnails, descriptor, skin_luma)]


class _SearchSchedule:
    """Says when the detector runs, and where."""

    def __init__(self, options: TrackerOptions) -> None:
        self._options, self._whole_s, self._tiled_s = options, -np.inf, -np.inf

    def regions(self, frame: Frame, *, changed: bool, idle: bool) -> list[np.ndarray]:
        """`changed` is whether there was a cut or a face was lost, and `idle` whether none is followed."""
        options, (height, width) = self._options, planes(frame.pixels)[0].shape
        whole_due = frame.time_s - self._whole_s >= (options.idle_search_every_s if idle else options.search_every_s)
        if not (changed or whole_due):
            return []
        self._whole_s = frame.time_s
        regions = [square(np.array([width, height]) / 2, np.array([max(width, height), 0]))]
        every_s = options.idle_tiled_search_every_s if idle else options.tiled_search_every_s
        if (changed or frame.time_s - self._tiled_s >= every_s) and min(width, height) >= options.least_tiled_px:
            self._tiled_s, side = frame.time_s, max(width, height) / options.tiles_across
            xs, ys = (
                np.linspace(side / 2, length - side / 2, int(np.ceil(length / side * (1 + options.tile_overlap))))
                for length in (width, height)
            )
            regions += [square(np.array([x, y]), np.array([side, 0])) for y in ys for x in xs]
        return regions


def follow(
    frames: Iterable[Frame],
    rate: float,
    networks: FaceNetworks,
    advance: Advance = lambda seconds: None,
    options: TrackerOptions = TrackerOptions(),
) -> tuple[np.ndarray, np.ndarray, list[Track]]:
    """The frames' times, the first frame of each shot, and the tracks. `rate` is the usual frames a second."""
    times_s, cuts, tracks, following = list[float](), list[int](), list[Track](), list[_OpenTrack]()
    cut_detector, schedule = CutDetector(rate), _SearchSchedule(options)

    def is_followed(region: np.ndarray) -> bool:
        return any(track.holds_face_of(region) for track in following)

    for index, frame in enumerate(frames):
        advance(frame.time_s - (times_s or [0.0])[-1])
        times_s.append(frame.time_s)
        if cut := cut_detector.starts_shot(planes(frame.pixels)[0]):
            cuts.append(index)
        before, following = following, []
        for track in before:
            if not cut and not is_followed(track.region) and track.step(frame, networks):
                following.append(track)
            else:
                tracks += track.close()
        for region in schedule.regions(frame, changed=cut or len(following) < len(before), idle=not following):
            for face in networks.detect(frame.pixels, region):
                new = _OpenTrack(index, face, rate, options)
                if len(following) < options.most_faces and not is_followed(face) and new.step(frame, networks):
                    following.append(new)
    tracks += [closed for track in following for closed in track.close()]
    return np.array(times_s), np.array(cuts), sorted(tracks, key=lambda track: track.first)
