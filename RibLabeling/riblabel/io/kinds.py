"""What a path holds, told from headers alone."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Literal

from riblabel.errors import InputError
from riblabel.io import refusals

type Format = Literal["DICOM", "NIfTI", "NRRD", "MetaImage", "picture"]

_SIGNATURES: dict[bytes, Format] = {
    b"PK\x03\x04": "DICOM",
    b"PK\x05\x06": "DICOM",
    b"NRRD": "NRRD",
    b"\x89PNG": "picture",
    b"\xff\xd8\xff": "picture",
    b"II*\0": "picture",
    b"MM\0*": "picture",
    b"BM": "picture",
    b"\x1f\x8b": "NIfTI",
}
_SUFFIXES: dict[str, Format] = {r"\.(nii|hdr|img)(\.gz)?$": "NIfTI", r"\.mh[ad]$": "MetaImage"}
SIGNATURE_BYTES = 132


def is_dicom(start: bytes) -> bool:
    """By the marker after the preamble or, in old files that have neither, by the first element's group."""
    return start[128:132] == b"DICM" or (start[:2] in (b"\x08\0", b"\x02\0") and start[3:4] == b"\0")


def format_of(path: Path) -> Format:
    """Folders and zip files count as DICOM. Anything that is not an image is refused."""
    with refusals.reading(path):
        if path.is_dir():
            return "DICOM"
        if path.stat().st_size == 0:
            raise InputError(f"{path} is empty; copy or export it again.")
        with path.open("rb") as file:
            start = file.read(SIGNATURE_BYTES)
    named = [kind for pattern, kind in _SUFFIXES.items() if re.search(pattern, path.name, re.IGNORECASE)]
    # An .img file may begin with voxels, which can look like anything but the DICOM marker.
    if is_dicom(start) and (start[128:132] == b"DICM" or not named):
        return "DICOM"
    for kind in named or [kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)]:
        return kind
    raise InputError(
        f"{path} cannot be read as an image; give a CT as DICOM, NIfTI, NRRD or MetaImage, "
        "or a radiograph as DICOM, PNG, JPEG or TIFF."
    )


def volume_file_size(path: Path, kind: Format) -> list[int]:
    """The dimensions that the header of a NIfTI, NRRD or MetaImage file claims."""
    from riblabel.io import itk_volume, nifti

    return nifti.read_header(path).size if kind == "NIfTI" else itk_volume.header_size(itk_volume.header_fields(path))


def modality_of(path: str | os.PathLike[str]) -> Literal["CT", "CXR"] | None:
    """Which command a file, folder or zip is meant for; None if it is neither's, or too damaged to tell.

    Any volume file counts as a CT and any picture as a radiograph: only reading the voxels tells more.
    """
    path = Path(path)
    try:
        kind = format_of(path)
        with refusals.reading(path):
            if kind == "DICOM":
                from riblabel.io.dicom.files import modality_in

                return modality_in(path)
            return "CT" if kind != "picture" and sum(n > 1 for n in volume_file_size(path, kind)) > 2 else "CXR"
    except InputError:
        return None
