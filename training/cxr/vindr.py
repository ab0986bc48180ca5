"""VinDr-RibCXR (Nguyen et al. 2021), for users who have signed its agreement: a polygon about each whole rib."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from riblabel import curves
from riblabel.cxr.landmarks import NUMBERS, keypoint_of, posterior_part
from riblabel.errors import InputError
from riblabel.io.radiograph import read_radiograph
from riblabel.ribs import Rib, RibSet
from training.cxr.example import Example

_LABELS = [f"{side}{number}" for side in "LR" for number in range(1, 11)]
_RASTER = 150
"""Cells along a polygon's longer side."""


def read_vindr(root: Path) -> Iterator[Example]:
    """Every image that a ``*_mask.json`` below the data set's folder lists."""
    tables = sorted(root.rglob("*_mask.json"))
    if not tables:
        raise InputError(f"There is no *_mask.json below {root}; give the folder that holds Annotations and data.")
    for path in tables:
        try:
            table = json.loads(path.read_bytes())
            images = [(root / name, _polygons(table, key)) for key, name in table["img"].items()]
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a VinDr-RibCXR annotation file ({error!r}); restore it.") from error
        for image, polygons in images:
            ribs = [_rib(label, polygon) for label, polygon in polygons.items()]
            yield Example.of(image.name, read_radiograph(image), RibSet("CXR", tuple(ribs)))


def _polygons(table: dict, key: str) -> dict[str, NDArray]:
    """A rib that was not drawn is the text ``None``."""
    outlines = {label: table[label][key] for label in _LABELS if label in table}
    return {
        label: np.array([(corner["x"], corner["y"]) for corner in outline], dtype=float)
        for label, outline in outlines.items()
        if isinstance(outline, list) and len(outline) > 2
    }


def _rib(label: str, polygon: NDArray) -> Rib:
    line = polygon_centerline(polygon)
    outwards = 1 if label[0] == "L" else -1
    # A rib's ends both point to the midline; the one at the spine is the nearer or, if they are alike, the higher.
    first, last = (outwards * end[0] + end[1] for end in line[[0, -1]])
    back = posterior_part(line if first < last else line[::-1], outwards)
    number = int(label[1:])
    return Rib(label, back, keypoint=keypoint_of(back, number) if number in NUMBERS else None)


def polygon_centerline(polygon: NDArray) -> NDArray:
    """The path along the middle of a band, between its two farthest ends."""
    cell = np.ptp(polygon, axis=0).max() / _RASTER
    origin = polygon.min(axis=0) - 2 * cell
    canvas = Image.new("L", (_RASTER + 5, _RASTER + 5))
    ImageDraw.Draw(canvas).polygon(np.rint((polygon - origin) / cell).ravel().tolist(), fill=1)
    depth = ndimage.distance_transform_edt(np.asarray(canvas))
    inside = np.flatnonzero(depth)
    width = depth.shape[1]
    steps = np.array([1, width - 1, width, width + 1])
    sources, targets = np.broadcast_arrays(inside[:, None], inside[:, None] + steps)
    lengths = np.broadcast_to([1, 2**0.5, 1, 2**0.5], sources.shape)
    linked = depth.flat[targets] > 0

    def graph(costs: NDArray) -> sparse.csr_matrix:
        return sparse.csr_matrix((costs[linked], (sources[linked], targets[linked])), shape=(depth.size,) * 2)

    ends = [int(depth.argmax())]
    for _ in range(2):
        ends.append(int(np.nan_to_num(dijkstra(graph(lengths), False, ends[-1]), posinf=-1).argmax()))
    _, before = dijkstra(graph(lengths / (depth.flat[sources] + depth.flat[targets]) ** 2), False, ends[1], True)
    path = [ends[2]]
    while path[-1] != ends[1]:
        path.append(before[path[-1]])
    # The farthest ends are corners, so the stretches that lead to them leave the middle.
    central = np.flatnonzero(depth.flat[path] >= 0.6 * np.median(depth.flat[path]))
    cells = np.stack(np.unravel_index(path[central[0] : central[-1] + 1], depth.shape)[::-1], axis=1)
    return curves.smooth(cells.astype(float), 3) * cell + origin
