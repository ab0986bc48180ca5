"""A radiograph from a file or memory, as it is conventionally shown."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from riblabel.errors import InputError
from riblabel.io import flat_image, itk_volume, kinds, limits, refusals
from riblabel.io.flat_image import CONVENTIONAL, StoredRadiograph
from riblabel.io.itk_paths import itk_name
from riblabel.ribs import Geometry

PLAUSIBLE_WIDTH_MM = (100, 700)
"""Of the image's longer side, from an infant's chest to the largest detectors."""
MIN_PIXELS = 64
_MAX_ASPECT = 3


@dataclass(frozen=True, eq=False)
class Radiograph:
    """``pixels`` are float32 (rows, columns) from 0 to 1, square, bone bright, the patient's right on the left."""

    pixels: NDArray
    spacing: float | None
    """Millimetres a pixel, where a plausible value is known."""
    shown_to_stored: NDArray
    """3 x 3 affine map from [column, row, 1] in ``pixels`` to the same on the file's stored grid."""
    geometry: Geometry
    """The stored grid as Slicer places it."""
    orientation_assumed: bool = True
    """The file does not say which side is the patient's right."""
    warnings: tuple[str, ...] = ()
    description: str = ""

    def to_stored(self, points: ArrayLike) -> NDArray:
        """[column, row] in ``pixels`` to [column, row] on the file's stored grid."""
        return np.asarray(points) @ self.shown_to_stored[:2, :2].T + self.shown_to_stored[:2, 2]

    def from_stored(self, points: ArrayLike) -> NDArray:
        """[column, row] on the file's stored grid to [column, row] in ``pixels``."""
        return (np.asarray(points) - self.shown_to_stored[:2, 2]) @ np.linalg.inv(self.shown_to_stored[:2, :2]).T


def read_radiograph(
    image: str | os.PathLike[str] | sitk.Image | Radiograph, *, spacing: float | None = None
) -> Radiograph:
    """Read and check a radiograph, or raise ``InputError``. A ``Radiograph`` is returned as it is.

    ``spacing`` is a pixel's size in mm and replaces the header's.
    """
    if isinstance(image, Radiograph):
        return image
    if not isinstance(image, str | os.PathLike | sitk.Image):
        raise InputError(f"A {type(image).__name__} cannot be read as a radiograph; pass a path or a SimpleITK image.")
    if isinstance(image, sitk.Image):
        with refusals.reading("The image"):
            return _as_shown(flat_image.from_image(image, "image in memory"), spacing)
    with refusals.reading(image):
        return _as_shown(_read_path(Path(image)), spacing)


def _read_path(path: Path) -> StoredRadiograph:
    kind = kinds.format_of(path)
    if kind == "DICOM":
        from riblabel.io.dicom.projection import read_projection

        return read_projection(path)
    if kind == "picture":
        return flat_image.read_picture(path)
    flat_image.check_flat(kinds.volume_file_size(path, kind))
    if kind != "NIfTI":
        return flat_image.from_image(itk_volume.read_image(path, kind), f"{kind} file")
    with itk_name(path) as name:
        return flat_image.from_image(sitk.ReadImage(name, imageIO="NiftiImageIO"), "NIfTI file")


def _as_shown(stored: StoredRadiograph, stated: float | None) -> Radiograph:
    size = np.array(stored.values.shape[1::-1])
    if size.min() < MIN_PIXELS:
        raise InputError(f"The image has only {limits.dimensions(size.tolist())} pixels; give it at its full size.")
    spacing, aspect, warnings = _spacing(stored, size, stated)
    # Pixels are made square by stretching, so that no detail is lost.
    square = np.rint(size * [max(1 / aspect, 1), max(aspect, 1)]).astype(int)
    pixels = _brightness(stored.values, stored.inverted)
    if (square != size).any():
        pixels = np.asarray(Image.fromarray(pixels).resize(tuple(square.tolist()), Image.Resampling.BILINEAR))
    shown_to_stored = np.eye(3)
    for axis, letter in enumerate(stored.directions):
        step = size[axis] / square[axis] * (-1 if letter in "RH" else 1)
        shown_to_stored[axis] = (step, 0, 0) if letter in "LR" else (0, step, 0)
        shown_to_stored[axis, 2] = step / 2 - 0.5 + (size[axis] if step < 0 else 0)
    if stored.oriented and stored.directions != CONVENTIONAL:
        warnings.append(
            f"The header says that the image is stored mirrored or turned (PatientOrientation {stored.directions[0]}"
            f"\\{stored.directions[1]}); left and right follow the header."
        )
    scale = f"of {spacing:.3g} mm" if spacing else "of unknown size"
    return Radiograph(
        np.ascontiguousarray(flat_image.show(pixels, stored.directions)),
        spacing,
        shown_to_stored,
        stored.geometry,
        not stored.oriented,
        tuple(warnings),
        f"{stored.source}, {limits.dimensions(size.tolist())} pixels {scale}",
    )


def _spacing(stored: StoredRadiograph, size: NDArray, stated: float | None) -> tuple[float | None, float, list[str]]:
    """The side of a square pixel if it is known, a stored pixel's height over its width, and warnings."""

    def plausible(pair: NDArray) -> bool:
        low, high = PLAUSIBLE_WIDTH_MM
        return bool(low <= (pair * size).max() <= high and pair.min() * _MAX_ASPECT >= pair.max())

    if stated is not None:
        if not plausible(np.array([stated, stated])):
            raise InputError(
                f"A spacing of {stated:g} mm makes the image {stated * size.max():.0f} mm across, which no chest "
                "radiograph is; give one pixel's size in mm, or leave the spacing out."
            )
        return float(stated), 1.0, []
    for pair in filter(plausible, stored.spacings):
        return float(pair.min()), float(pair[1] / pair[0]), []
    wrong = any(pair.all() and (pair != 1).any() for pair in stored.spacings)
    aspect = stored.aspect if 1 / _MAX_ASPECT <= stored.aspect <= _MAX_ASPECT else 1.0
    return None, aspect, ["The header's pixel spacing is not plausible for a chest and was ignored."] * wrong


def _brightness(values: NDArray, inverted: bool) -> NDArray:
    """Grey values from 0 to 1, with transparent pixels black."""
    if values.dtype.kind == "c" or values.shape[2:] > (4,):
        raise InputError("The pixels are neither grey values nor colours; give the radiograph itself.")
    channels = values.reshape(*values.shape[:2], -1)
    colours = 3 if channels.shape[2] > 2 else 1
    grey = channels[..., 0].astype(np.float32)
    for channel in range(1, colours):
        grey += channels[..., channel]
    if channels.shape[2] > colours and np.ptp(alpha := channels[..., -1]) > 0:
        grey *= alpha
    low, high = grey.min(), grey.max()
    if not np.isfinite(high - low):
        raise InputError("Some pixels are not numbers (NaN or infinite); export the radiograph again.")
    if low == high:
        raise InputError("The image is blank, so it shows no ribs; export the radiograph again.")
    grey -= high if inverted else low
    grey /= low - high if inverted else high - low
    return grey
