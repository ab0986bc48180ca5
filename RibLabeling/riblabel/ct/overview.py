"""The picture of a result: numbered curves on a coronal projection and on the unrolled cage."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from riblabel.ct.preprocess import resample
from riblabel.ct.volume import AIR_HU, Volume
from riblabel.picture_names import write_names
from riblabel.ribs import RibSet
from riblabel.tables.colours import rib_colour

_PIXELS_PER_MM = 2.0
_ANGLES = 540
_UNROLLED_WIDTH = 1200
_BONE_WINDOW_HU = (20, 850)
_MARGIN_MM = 35
_TITLE_HEIGHT = 30
_LETTERS = 17
_AXIS_AHEAD_OF_HEADS_MM = 30

type Projection = Callable[[NDArray], NDArray]


def render_overview(image: sitk.Image | Volume, ribs: RibSet) -> Image.Image:
    """Both views have the patient's right on the left. A label with ``!`` is doubtful."""
    hu = image if isinstance(image, Volume) else resample(image)
    corners = hu.index_to_lps(np.array([[0, 0, 0], hu.array.shape]))
    points = np.vstack([rib.points[::5] for rib in ribs] or [corners])
    box = hu.box_around(points, _MARGIN_MM)
    cage = Volume(hu.array[box], hu.index_to_lps(np.array([axis.start for axis in box])), hu.spacing_mm)
    panels = [
        _panel(*_coronal(cage), ribs, "From the front"),
        _panel(*_unrolled(cage, ribs, points), ribs, "Unrolled, the spine in the middle"),
    ]
    picture = Image.new("RGB", (sum(panel.width for panel in panels) + 8, panels[0].height))
    picture.paste(panels[0], (0, 0))
    picture.paste(panels[1], (panels[0].width + 8, 0))
    return picture


def _coronal(cage: Volume) -> tuple[NDArray, int, Projection]:
    width = cage.array.shape[2]
    pixels = round(width * cage.spacing_mm * _PIXELS_PER_MM)
    return cage.array.max(axis=1), pixels, lambda points: cage.lps_to_index(points)[:, [2, 0]]


def _unrolled(cage: Volume, ribs: RibSet, points: NDArray) -> tuple[NDArray, int, Projection]:
    """Maxima along rays from the body's axis, which follows the spine's course."""
    depth, height, width = cage.array.shape
    heads = np.array([rib.points[0] for rib in ribs if rib.head_in_view]).reshape(-1, 3)
    heights = cage.origin[2] + np.arange(depth) * cage.spacing_mm
    axis = np.tile((points.min(axis=0) + points.max(axis=0))[:2] / 2, (depth, 1))
    if len(heads) > 3:
        weights = np.exp(-np.abs(heights[:, None] - heads[:, 2]) / 30)
        axis = weights @ heads[:, :2] / weights.sum(axis=1, keepdims=True) - [0, _AXIS_AHEAD_OF_HEADS_MM]

    def polar(at: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        z = cage.lps_to_index(at)[:, 0]
        x, y = (at[:, :2] - axis[np.rint(z).astype(int).clip(0, depth - 1)]).T
        return (np.arctan2(x, y) / (2 * np.pi) + 0.5) * _ANGLES - 0.5, z, np.hypot(x, y)

    # Each ray ends just beyond the ribs near it, which leaves out shoulder blades, arms and the table.
    angles = ((np.arange(_ANGLES) + 0.5) / _ANGLES - 0.5) * 2 * np.pi
    reach = _reach(*polar(points), depth) if len(ribs) else np.full((depth, _ANGLES), 200.0)
    radii = np.arange(-36, 14, cage.spacing_mm, dtype=np.float32)[:, None]
    sines, cosines = (np.float32(1 / cage.spacing_mm) * f(angles).astype(np.float32) for f in (np.sin, np.cos))
    projection = np.full((depth, _ANGLES), AIR_HU, np.int16)
    for z, (x, y) in enumerate(((axis - cage.origin[:2]) / cage.spacing_mm + 0.5).astype(np.float32)):
        along = np.maximum(reach[z] + radii, 0)
        columns, rows = (x + along * sines).astype(np.int32), (y + along * cosines).astype(np.int32)
        projection[z] = cage.array[z].take(rows.clip(0, height - 1) * width + columns.clip(0, width - 1)).max(axis=0)
    return projection, _UNROLLED_WIDTH, lambda at: np.stack(polar(at)[:2], axis=1)


def _reach(columns: NDArray, rows: NDArray, radii: NDArray, depth: int) -> NDArray:
    """The cage's radius at each pixel of the unrolled view, spread smoothly from the rib points."""
    by_row = np.exp(-np.abs(np.arange(depth)[:, None] - rows) / 4)
    by_column = np.exp(-np.abs(np.arange(_ANGLES)[:, None] - columns) / 6)
    return (((by_row * radii) @ by_column.T) / (by_row @ by_column.T + 1e-300)).astype(np.float32)


def _panel(projection: NDArray, width: int, to_pixel: Projection, ribs: RibSet, title: str) -> Image.Image:
    low, high = _BONE_WINDOW_HU
    grey = (np.clip((projection[::-1] - low) / (high - low), 0, 1) ** 0.8 * 235).astype(np.uint8)
    height = len(grey) * 3
    panel = Image.new("RGB", (width, height + _TITLE_HEIGHT))
    panel.paste(Image.fromarray(grey).resize((width, height), Image.Resampling.BICUBIC), (0, _TITLE_HEIGHT))
    draw, font = ImageDraw.Draw(panel), ImageFont.load_default(_LETTERS)
    for text, x, anchor in (("R", 8, "lm"), (title, width / 2, "mm"), ("L", width - 8, "rm")):
        draw.text((x, _TITLE_HEIGHT / 2), text, "white", font, anchor)
    scale = np.array([width / grey.shape[1], -3])
    lines = [(to_pixel(rib.points) + 0.5) * scale + [0, height + _TITLE_HEIGHT] for rib in ribs]
    for rib, line in zip(ribs, lines, strict=True):
        for run in np.split(line, np.flatnonzero(np.abs(np.diff(line[:, 0])) > width / 2) + 1):
            draw.line(np.vstack([run[::3], run[-1]]).ravel().tolist(), rib_colour(rib.label), 2)
    outermost = {"left": np.argmax, "right": np.argmin}
    ends = [line[outermost[rib.side](line[:, 0])] for rib, line in zip(ribs, lines, strict=True)]
    write_names(panel, ribs, ends, _LETTERS, _TITLE_HEIGHT)
    return panel
