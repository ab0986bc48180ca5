"""A CT scan from a file, a DICOM folder or memory."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from riblabel.errors import InputError
from riblabel.io import itk_volume, kinds, limits, nifti, placement, refusals, voxels
from riblabel.io.hounsfield import to_hounsfield

if TYPE_CHECKING:
    from riblabel.ct.volume import Volume


@dataclass(frozen=True, eq=False)
class Scan:
    """A checked CT: 16-bit HU from -1024 up, on orthonormal axes in LPS mm, without any header field."""

    image: sitk.Image
    warnings: tuple[str, ...] = ()
    description: str = ""
    """What was read, without any identifier."""

    @cached_property
    def volume(self) -> Volume:
        """The scan on the network's grid, resampled once for all who need it."""
        from riblabel.ct.preprocess import resample

        return resample(self.image)


def read_scan(
    scan: str | os.PathLike[str] | sitk.Image | Scan, *, series: str | int | None = None, orientation: str | None = None
) -> Scan:
    """Read and check a CT, or raise ``InputError``. A ``Scan`` is returned as it is.

    ``series`` chooses among DICOM series. ``orientation`` replaces the header's: three letters such as ``LPS``
    for the patient's directions in which the column, row and slice indices increase.
    """
    if isinstance(scan, Scan):
        return scan
    if not isinstance(scan, str | os.PathLike | sitk.Image):
        raise InputError(f"A {type(scan).__name__} has no geometry that can be read; pass a path or a SimpleITK image.")
    if orientation is not None:
        placement.parse_orientation(orientation)
    with refusals.reading("The image" if isinstance(scan, sitk.Image) else scan):
        stored = itk_volume.read_memory(scan) if isinstance(scan, sitk.Image) else _read_path(Path(scan), series)
        stored.warnings += to_hounsfield(voxels.writable(stored.image))
        axes = placement.checked_axes(stored, orientation)
        size, spacing = stored.image.GetSize(), np.linalg.norm(axes, axis=0).tolist()
        return Scan(
            placement.placed(stored.image, axes, stored.origin),
            tuple(stored.warnings),
            f"{stored.source}, {limits.dimensions(size)} voxels of {limits.dimensions(spacing)} mm, "
            f"orientation {placement.orientation_code(axes)}",
        )


def _read_path(path: Path, series: str | int | None) -> voxels.StoredScan:
    kind = kinds.format_of(path)
    if kind == "DICOM":
        from riblabel.io.dicom.stack import read_series

        return read_series(path, series)
    if kind == "picture":
        raise refusals.not_a_ct()
    return nifti.read_nifti(path) if kind == "NIfTI" else itk_volume.read_volume(path, kind)


def orientation_doubt(path: str | os.PathLike[str]) -> str:
    """Why this volume file's header does not tell left from right, as the start of a sentence; otherwise "".

    Programs that load such a file give it an orientation all the same, and the image then no longer shows the doubt.
    """
    with suppress(InputError), refusals.reading(path):
        kind = kinds.format_of(Path(path))
        if kind == "NIfTI":
            return nifti.geometry(nifti.read_header(Path(path)))[1]
        if kind in ("NRRD", "MetaImage"):
            return itk_volume.orientation_doubt(itk_volume.header_fields(Path(path)), kind)
    return ""
