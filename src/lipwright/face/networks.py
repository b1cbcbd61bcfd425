"""Google's face detector and attention face mesh, run on LiteRT."""

import copy
import os
import threading
from functools import cache
from pathlib import Path

import cv2
import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import flexbuffers

from lipwright.face.crop import network_input, square
from lipwright.runtime import models
from lipwright.runtime.files import atomic_output

SIDE = 192
MARGIN = 1.5
"""The networks were trained on crops this many times the size of the face, or of the lips."""
MOST_OVERLAP = 0.3
"""The intersection over union above which two detections are one face."""
_LIPS_INPUT = "transform_tensor_bilinear_v2"
_loading = threading.Lock()


def _part(model: schema.ModelT, source: str, outputs: list[str]) -> bytes:
    """The operators between one tensor and some others, as a model of their own."""
    model = copy.copy(model)
    graph = copy.copy(model.subgraphs[0])
    index = {tensor.name.decode(): i for i, tensor in enumerate(graph.tensors)}
    graph.inputs, graph.outputs = [index[source]], [index[name] for name in outputs]
    needed, kept = set(graph.outputs), []
    for operator in reversed(graph.operators):
        if needed.intersection(operator.outputs) - {index[source]}:
            kept.append(operator)
            needed.update(operator.inputs)
    graph.operators, model.subgraphs = kept[::-1], [graph]
    model.operatorCodes = [schema.OperatorCodeT() if code.customCode else code for code in model.operatorCodes]
    builder = flatbuffers.Builder(0)
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


@cache
def _mesh_parts() -> tuple[bytes, bytes, np.ndarray]:
    """The mesh cut in two around the custom operators that LiteRT lacks, and the indices of its lip points."""
    path = models.cache_folder() / "models" / f"face-mesh-parts-{models.FACE_MESH.sha256[:8]}.npz"
    source = models.fetch(models.FACE_MESH)
    if not path.exists():
        model = schema.ModelT.InitFromPackedBuf(source.read_bytes(), 0)
        custom = next(op for op in model.subgraphs[0].operators if model.operatorCodes[op.opcodeIndex].customCode)
        trunk = _part(model, "input_1", ["output_mesh", "p_re_lu_3", "conv_faceflag"])
        lips = _part(model, _LIPS_INPUT, ["conv_lips"])
        indices = flexbuffers.Loads(bytes(custom.customOptions))["subset_idxs"]
        with atomic_output(path) as partial, partial.open("wb") as file:
            np.savez(file, np.frombuffer(trunk, np.uint8), np.frombuffer(lips, np.uint8), indices)
    with np.load(path) as parts:
        return parts["arr_0"].tobytes(), parts["arr_1"].tobytes(), parts["arr_2"]


class _Network:
    def __init__(self, content: bytes) -> None:
        self._interpreter = Interpreter(model_content=content, num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, tensor: np.ndarray) -> list[np.ndarray]:
        self._interpreter.set_tensor(self._input, tensor)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


@cache
def _hush(content: bytes) -> None:
    """LiteRT announces its first interpreter on the process's standard error, and has no setting against it."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            _Network(content)
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def region_around(points: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The centre, the extent and the direction of the box around points in which `left` and `right` are level."""
    along = (right - left)[:2] / max(np.hypot(*(right - left)[:2]), 1e-6)
    axes = np.array([along, [-along[1], along[0]]])
    level = axes @ points[:, :2].T
    low, high = level.min(axis=1), level.max(axis=1)
    return (low + high) / 2 @ axes, high - low, along


class FaceNetworks:
    """One thread's interpreters. A region is a matrix from `crop.square`."""

    def __init__(self) -> None:
        with _loading:
            trunk, lips, self._lip_indices = _mesh_parts()
            detector = models.fetch(models.FACE_DETECTOR).read_bytes()
            _hush(lips)
            self._trunk, self._lips, self._detector = map(_Network, (trunk, lips, detector))

    def detect(self, pixels: np.ndarray, region: np.ndarray) -> list[np.ndarray]:
        """The regions of the faces inside a region, likeliest first."""
        boxes, logits = self._detector(network_input(pixels, region) * 2 - 1)
        likely = np.flatnonzero(logits[:, 0] > 0)
        anchors = np.column_stack([likely % 48, likely // 48]) * 4 + 2
        centres, sizes = anchors + boxes[likely, :2], boxes[likely, 2:4]
        kept = cv2.dnn.NMSBoxes(
            np.hstack([centres - sizes / 2, sizes]).tolist(), logits[likely, 0].tolist(), 0, MOST_OVERLAP
        )
        found = []
        for i in kept:
            eyes = boxes[likely[i], 6:8] - boxes[likely[i], 4:6]
            across = eyes / max(np.hypot(*eyes), 1e-6) * MARGIN * sizes[i].max()
            found.append(square(region @ [*centres[i] / SIDE, 1], region[:, :2] @ across / SIDE))
        return found

    def mesh(self, pixels: np.ndarray, region: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The 468 points (x, y, depth) in pixels and the region to look in next, or None if no face is there."""
        points, features, present = self._trunk(network_input(pixels, region))
        if present.item() < 0:
            return None
        points = points.reshape(468, 3)
        centre, extent, along = region_around(points[self._lip_indices] / 4, points[61], points[291])
        axes = np.array([[along[0], -along[1]], [along[1], along[0]]]) * extent * MARGIN / 16
        corner = centre - 8 * axes.sum(axis=1)
        grid = np.column_stack([axes, corner + axes.sum(axis=1) / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        [lips] = self._lips(cv2.warpAffine(features, grid, (16, 16), flags=flags)[None])
        points[self._lip_indices, :2] = lips.reshape(80, 2) @ axes.T + 4 * corner
        points[:, :2] = points[:, :2] / SIDE @ region[:, :2].T + region[:, 2]
        points[:, 2] *= np.hypot(*region[:, 0]) / SIDE
        centre, extent, along = region_around(points, points[33], points[263])
        return points, square(centre, along * MARGIN * extent.max())
