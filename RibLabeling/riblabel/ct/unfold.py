"""The unfolded cage: every rib straightened along its centerline, left and right of the spine."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy import ndimage

from riblabel.ct.unfold_frames import frames_along
from riblabel.ct.unfold_picture import Caption, annotation_layer, in_grey
from riblabel.ct.unfold_rows import arrange
from riblabel.ct.volume import AIR_HU
from riblabel.errors import InputError
from riblabel.grid import check_same_grid, geometry_of, lps_to_index, voxel_axes
from riblabel.revision import anchor_of
from riblabel.ribs import SIDES, Rib, RibSet, numbered_label

PIXEL_MM = 0.6
_BLACK_HU, _BONE_HU, _WHITE_HU = -150.0, 150, (800, 2000)

_HALF_ROW = 21
_ROW = 2 * _HALF_ROW + 1
_HALF_SPINE = 26
_SIDE_MARGIN, _TOP_MARGIN, _BOTTOM_MARGIN = 64, 34, 30
_LEAST_REACH = 250
# The cut between the ribs' heads bows forwards, to pass through the vertebral bodies and not the canal.
_SPINE_BOW_MM = 13.0
# Columns run to the patient's left and rows to the feet, so that viewers show it as a coronal slice.
_DIRECTION = (1, 0, 0, 0, 0, 1, 0, -1, 0)


@dataclass(frozen=True)
class _Strip:
    """One rib in the image: its middle row, and for each of its columns a frame in LPS."""

    rib: Rib
    row: int
    columns: NDArray
    centres: NDArray
    up: NDArray
    outward: NDArray

    def across(self, angle_deg: float) -> NDArray:
        """The direction that the image shows as upwards."""
        return np.cos(np.radians(angle_deg)) * self.up + np.sin(np.radians(angle_deg)) * self.outward


class UnfoldedCage:
    """The patient's right is on the image's left. Pixels are (column, row) and 0.6 mm wide.

    ``angle_deg`` turns every rib about its own axis: at 90 its outer face is uppermost. The spine does not turn.
    """

    def __init__(self, image: sitk.Image, ribs: RibSet) -> None:
        if ribs.modality != "CT" or not len(ribs):
            raise InputError("Only the ribs of a CT can be unfolded; give a CT result that holds ribs.")
        self._image = image  # owns the voxels
        self._voxels = sitk.GetArrayViewFromImage(image)
        self._geometry = geometry_of(image)
        check_same_grid(ribs, self._geometry)
        self._ribs = ribs
        self._rows = arrange(ribs)
        frames = {rib: frames_along(rib, PIXEL_MM) for rib in ribs}
        reach = max(_LEAST_REACH, *(len(frame.centres) for frame in frames.values()))
        self._middle = _SIDE_MARGIN + reach + _HALF_SPINE
        self.size = (2 * self._middle + 1, _TOP_MARGIN + len(self._rows) * _ROW + _BOTTOM_MARGIN)
        """Width and height in pixels."""
        self._strips = []
        for index, (_, row) in enumerate(self._rows):
            for side, rib in row.items():
                frame = frames[rib]
                columns = self._column(side, np.arange(len(frame.centres)))
                self._strips.append(_Strip(rib, _middle_row(index), columns, frame.centres, frame.up, frame.outward))

    @cached_property
    def captions(self) -> list[Caption]:
        """The label beside each rib, and beside each empty place."""
        captions = []
        for index, (number, row) in enumerate(self._rows):
            for side in SIDES:
                column = self.size[0] - _SIDE_MARGIN // 2 if side == "left" else _SIDE_MARGIN // 2
                if side in row:
                    rib = row[side]
                    captions.append(Caption(rib.label, rib.label + "!" * rib.doubtful, column, _middle_row(index)))
                elif number:
                    label = numbered_label(side, number)
                    text = f"{label} {self._ribs.absent.get(label, 'not found')}"
                    captions.append(Caption(label, text, int(self._column(side, np.array(110))), _middle_row(index)))
        return captions

    def hu(self, angle_deg: float = 0.0, depth_mm: float = 0.0) -> NDArray:
        """The image as (rows, columns) of HU, cut ``depth_mm`` behind the ribs' axes."""
        pixels = np.full(self.size[::-1], AIR_HU, np.float32)
        heights = np.arange(_HALF_ROW, -_HALF_ROW - 1, -1)[:, None] * PIXEL_MM
        to_index = np.linalg.inv(voxel_axes(self._geometry))
        for strip in self._strips:
            centres = lps_to_index(self._geometry, strip.centres + depth_mm * strip.across(angle_deg + 90))
            indices = centres.T[:, None] + heights * (to_index @ strip.across(angle_deg).T)[:, None]
            pixels[strip.row - _HALF_ROW : strip.row + _HALF_ROW + 1, strip.columns] = self._sample(indices)
        top, spine = self._spine
        indices = np.moveaxis(lps_to_index(self._geometry, spine + np.array([0, depth_mm, 0])), -1, 0)
        pixels[top : top + len(spine), self._middle - _HALF_SPINE : self._middle + _HALF_SPINE + 1] = self._sample(
            indices
        )
        return pixels

    @cached_property
    def window_hu(self) -> tuple[float, float]:
        """A width and level that show faint bone well and leave dense bone unsaturated."""
        hu = self.hu()
        white = float(np.clip(np.percentile(np.append(hu[hu > _BONE_HU], np.float64(0)), 99), *_WHITE_HU))
        return white - _BLACK_HU, (white + _BLACK_HU) / 2

    def picture(self, angle_deg: float = 0.0, window_hu: tuple[float, float] | None = None) -> Image.Image:
        """The labelled image, on the same pixels as ``hu``. The window is its width and level."""
        picture = in_grey(self.hu(angle_deg), *(window_hu or self.window_hu)).convert("RGB")
        picture.paste(self._annotations, mask=self._annotations)
        return picture

    def image(self, angle_deg: float = 0.0) -> sitk.Image:
        """``hu`` as a volume of one slice."""
        return _as_volume([self.hu(angle_deg)])

    def volume(self, angle_deg: float = 0.0) -> sitk.Image:
        """The straightened ribs whole: slices from inside the chest outwards, with ``hu`` as the middle one."""
        return _as_volume([self.hu(angle_deg, step * PIXEL_MM) for step in range(-_HALF_ROW, _HALF_ROW + 1)])

    def pixel_to_lps(self, column: float, row: float, angle_deg: float = 0.0) -> NDArray | None:
        """The point of the CT that a pixel shows, or ``None`` for the background."""
        if strip := self._strip_at(column, row):
            step = abs(round(column) - strip.columns[0])
            return strip.centres[step] + (strip.row - row) * PIXEL_MM * strip.across(angle_deg)[step]
        top, spine = self._spine
        if abs(round(column) - self._middle) <= _HALF_SPINE and 0 <= round(row) - top < len(spine):
            return spine[round(row) - top, round(column) - self._middle + _HALF_SPINE].copy()
        return None

    def label_at(self, column: float, row: float) -> str | None:
        """The rib whose strip holds a pixel."""
        strip = self._strip_at(column, row)
        return strip.rib.label if strip else None

    def lps_to_pixel(self, point: ArrayLike, angle_deg: float = 0.0) -> tuple[float, float] | None:
        """The pixel that comes nearest to showing a point, or ``None`` if the point lies in no rib's strip."""
        offsets = {strip.rib: np.asarray(point) - strip.centres for strip in self._strips}
        distances = {rib: np.linalg.norm(offset, axis=1) for rib, offset in offsets.items()}
        strip = min(self._strips, key=lambda strip: distances[strip.rib].min())
        step = distances[strip.rib].argmin()
        if distances[strip.rib][step] > _HALF_ROW * PIXEL_MM:
            return None
        height = offsets[strip.rib][step] @ strip.across(angle_deg)[step]
        return float(strip.columns[step]), float(strip.row - height / PIXEL_MM)

    def _column(self, side: str, steps: NDArray) -> NDArray:
        return self._middle + (_HALF_SPINE + 1 + steps) * (1 if side == "left" else -1)

    def _strip_at(self, column: float, row: float) -> _Strip | None:
        in_row = (strip for strip in self._strips if abs(round(row) - strip.row) <= _HALF_ROW)
        return next((strip for strip in in_row if round(column) in strip.columns), None)

    def _sample(self, indices: NDArray) -> NDArray:
        """Trilinear HU at (column, row, slice) indices, which lie along the first axis."""
        return ndimage.map_coordinates(self._voxels, indices[::-1], np.float32, order=1, cval=AIR_HU)

    @cached_property
    def _spine(self) -> tuple[int, NDArray]:
        """The first row of the spine's strip, and the point behind each of its pixels."""
        pairs = {
            _middle_row(index): np.array([row["right"].points[0], row["left"].points[0]])
            for index, (_, row) in enumerate(self._rows)
            if len(row) == 2 and all(rib.head_in_view for rib in row.values())
        }
        if len(pairs) < 2:
            return 0, np.empty((0, 2 * _HALF_SPINE + 1, 3))
        rows, heads = np.array(list(pairs)), np.array(list(pairs.values()))
        wanted = np.arange(rows[0] - _HALF_ROW, rows[-1] + _HALF_ROW + 1)
        # Between levels the heads are joined by straight lines, which carry on at both ends.
        before = np.clip(np.searchsorted(rows, wanted) - 1, 0, len(rows) - 2)
        share = ((wanted - rows[before]) / np.diff(rows)[before])[:, None, None]
        edges = ndimage.gaussian_filter1d(heads[before] + share * np.diff(heads, axis=0)[before], 8, 0, mode="nearest")
        across = np.linspace(0, 1, 2 * _HALF_SPINE + 3)[1:-1, None]
        bow = np.sqrt(np.sin(np.pi * across)) * [0, -_SPINE_BOW_MM, 0]
        return int(wanted[0]), edges[:, :1] * (1 - across) + edges[:, 1:] * across + bow

    @cached_property
    def _annotations(self) -> Image.Image:
        strips = [(strip.rib, strip.columns, strip.row) for strip in self._strips]
        from_below = any(rib.number and anchor_of(self._ribs, rib.side) == "bottom" for rib in self._ribs)
        return annotation_layer(self.size, self.captions, strips, _HALF_ROW, PIXEL_MM, from_below=from_below)


def _middle_row(index: int) -> int:
    return _TOP_MARGIN + index * _ROW + _HALF_ROW


def _as_volume(slices: list[NDArray]) -> sitk.Image:
    volume = sitk.GetImageFromArray(np.stack([np.rint(hu).clip(-32768, 32767).astype(np.int16) for hu in slices]))
    volume.SetSpacing([PIXEL_MM] * 3)
    volume.SetDirection(_DIRECTION)
    return volume
