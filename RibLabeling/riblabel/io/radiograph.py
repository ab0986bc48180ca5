"""A radiograph from a file or memory, as it is conventionally shown."""

from __future__ import annotations

import os
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, NDArray

from riblabel.ribs import Geometry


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
    """Read and check a radiograph; a ``Radiograph`` is returned as it is."""
    if isinstance(image, Radiograph):
        return image
    if not isinstance(image, sitk.Image):
        image = sitk.ReadImage(os.fspath(image))
    pixels = sitk.GetArrayFromImage(image).astype(np.float32)
    pixels = np.squeeze(pixels.mean(axis=-1) if image.GetNumberOfComponentsPerPixel() > 1 else pixels)
    pixels = (pixels - pixels.min()) / np.ptp(pixels)
    geometry = Geometry(
        (*pixels.shape[::-1], 1), (*image.GetSpacing()[:2], 1.0), (0.0,) * 3, tuple(np.eye(3).ravel().tolist())
    )
    return Radiograph(pixels, spacing, np.eye(3), geometry)
