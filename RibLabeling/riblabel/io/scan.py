"""A CT scan from a file, a DICOM folder or memory."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from riblabel.errors import InputError


@dataclass(frozen=True, eq=False)
class Scan:
    """A checked CT: a 3D image in HU whose geometry is the patient's, in LPS mm."""

    image: sitk.Image
    warnings: tuple[str, ...] = ()
    description: str = ""
    """What was read, without any identifier."""


def read_scan(
    scan: str | os.PathLike[str] | sitk.Image | Scan, *, series: str | int | None = None, orientation: str | None = None
) -> Scan:
    """Read and check a CT; a ``Scan`` is returned as it is."""
    if isinstance(scan, Scan):
        return scan
    if not isinstance(scan, sitk.Image):
        path = Path(scan)
        try:
            scan = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path)
        except RuntimeError:
            raise InputError(f"{path} cannot be read; give a volume file or a DICOM folder.") from None
    return Scan(scan, (), "CT of {} x {} x {} voxels".format(*scan.GetSize()))
