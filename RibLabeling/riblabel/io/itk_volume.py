"""NRRD and MetaImage files, and SimpleITK images in memory."""

from __future__ import annotations

import math
import re
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from riblabel.io import limits, refusals, voxels
from riblabel.io.inflating import BLOCK_BYTES, Inflating
from riblabel.io.itk_paths import itk_name
from riblabel.io.voxels import StoredScan

_READERS = {"NRRD": "NrrdImageIO", "MetaImage": "MetaImageIO"}
_PATIENT_SPACES = re.compile(r"(ras|las|lps|(left|right).(anterior|posterior).superior)(.?t(ime)?)?", re.IGNORECASE)
_META_BYTES = {"CHAR": 1, "SHORT": 2, "DOUBLE": 8, "LONG_LONG": 8}


def header_fields(path: Path) -> dict[str, str]:
    """The ``key: value`` or ``key = value`` lines at the file's start, with keys in lower case."""
    fields = {}
    with path.open("rb") as file:
        while line := file.readline(2**16).decode("utf-8", "replace").strip():
            key, value = [*re.split(r"\s*[:=]\s*", line, maxsplit=1), ""][:2]
            fields[key.lower()] = value
            if key == "ElementDataFile" or file.tell() > 2**22:
                break
        fields["header bytes"] = str(file.tell())
    return fields


def header_size(fields: dict[str, str]) -> list[int]:
    return [int(n) for n in (fields.get("sizes") or fields["dimsize"]).split()]


def read_image(path: Path, kind: str) -> sitk.Image:
    """ITK fills in for missing data, or prints its complaints, so the data are checked first."""
    fields = header_fields(path)
    size = header_size(fields)
    limits.check_voxel_count(size)
    name = fields.get("elementdatafile") or fields.get("data file") or fields.get("datafile") or "LOCAL"
    data = None
    if name.upper() == "LOCAL":
        _check_data(path, int(fields["header bytes"]), fields)
    elif not name.startswith("LIST") and "%" not in name:
        _check_data(data := path.parent / name, 0, fields)
    with itk_name(path, data) as readable:
        return sitk.ReadImage(readable, imageIO=_READERS[kind])


def _check_data(path: Path, start: int, fields: dict[str, str]) -> None:
    needed = math.prod(header_size(fields))
    if "elementtype" in fields:
        needed *= _META_BYTES.get(fields["elementtype"].removeprefix("MET_").removeprefix("U"), 4)
    if fields.get("compresseddata", "").lower() == "true":
        room = _inflated_length(path, start, needed)
    else:
        room = (path.stat().st_size - start) * (
            1 if fields.get("encoding", "raw") == "raw" else limits.MAX_DEFLATE_RATIO
        )
    if room < needed:
        raise refusals.damaged(path)


def _inflated_length(path: Path, start: int, expected: int) -> int:
    """ITK's MetaImage reader does not look at the checksum, so the stream is inflated once beforehand."""
    with path.open("rb") as file:
        file.seek(start)
        stream, length = Inflating(file), 0
        while length <= 4 * expected and (block := stream.read(BLOCK_BYTES)):
            length += len(block)
    return length


def read_volume(path: Path, kind: str) -> StoredScan:
    fields = header_fields(path)
    size = header_size(fields)
    # A leading axis of length one is how NRRD stores a list of one volume.
    voxels.volume_size(size[1:] if len(size) == 4 and size[0] == 1 else size)
    scan = _from_image(read_image(path, kind), f"{kind} file")
    scan.unoriented = orientation_doubt(fields, kind)
    return scan


def orientation_doubt(fields: dict[str, str], kind: str) -> str:
    """Why the directions that ITK gives this file cannot be trusted; "" if they can."""
    if kind == "NRRD":
        placed = _PATIENT_SPACES.fullmatch(fields.get("space", "")) and "space directions" in fields
        return "" if placed else "The NRRD header names no patient space"
    matrix = next((fields[key] for key in ("transformmatrix", "orientation", "rotation") if key in fields), "")
    if not matrix:
        return "The MetaImage header has no orientation (no TransformMatrix)"
    # ITK names the side that an axis comes from and other writers the side that it goes to: RAI or LPS.
    letters = fields.get("anatomicalorientation", "")
    other = re.fullmatch("[RLAPIS]{3}", letters) and letters not in ("RAI", "LPS")
    if other and np.array_equal(np.array(matrix.split(), float), np.eye(3).ravel()):
        return f"The MetaImage header's AnatomicalOrientation, {letters}, contradicts its TransformMatrix"
    return ""


def metadata(image: sitk.Image, key: str) -> str:
    return str(image.GetMetaData(key)).strip() if image.HasMetaDataKey(key) else ""


def read_memory(image: sitk.Image) -> StoredScan:
    """A copy of the caller's image. What ITK noted of the file that it came from is heeded."""
    if (modality := metadata(image, "0008|0060")) in refusals.NOT_X_RAY:
        raise refusals.other_modality(modality)
    scan = _from_image(image, "image in memory")
    if metadata(image, "nifti_type") == "0" or metadata(image, "qform_code") == metadata(image, "sform_code") == "0":
        scan.unoriented = "The image was read from a file that has no orientation"
    return scan


def _from_image(image: sitk.Image, source: str) -> StoredScan:
    size = voxels.volume_size(image.GetSize())
    if "label" in image.GetPixelIDTypeAsString():
        image = sitk.LabelMapToLabel(image)
    values = sitk.GetArrayViewFromImage(image)
    voxels.check_voxel_type(values.dtype if image.GetNumberOfComponentsPerPixel() == 1 else np.dtype("V3"))
    values = values.reshape(size[::-1])
    copy = voxels.blank_image(size)
    array = voxels.writable(copy)
    for slab in voxels.slabs(array):
        voxels.store(values[slab], array[slab])
    axes = np.reshape(image.GetDirection(), (image.GetDimension(), -1)) * image.GetSpacing()
    return StoredScan(copy, axes[:3, :3], np.array(image.GetOrigin()[:3]), source)
