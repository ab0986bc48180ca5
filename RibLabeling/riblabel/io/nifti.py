"""NIfTI-1, NIfTI-2 and Analyze files.

The voxels are a plain array after the header and are streamed from there. ITK's reader would turn NaN into 0 HU,
refuse or straighten sheared axes, and hold the scan in memory three times over.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from riblabel.errors import InputError
from riblabel.io import limits, refusals, voxels
from riblabel.io.inflating import BLOCK_BYTES, GZIP_START, Inflating
from riblabel.io.placement import orientation_code
from riblabel.io.voxels import StoredScan

# By the header's length: each field's type, and its offset in bytes.
_LAYOUTS: dict[int, Any] = {
    348: {
        "dim": ("8i2", 40),
        "datatype": ("i2", 70),
        "pixdim": ("8f4", 76),
        "vox_offset": ("f4", 108),
        "scale": ("2f4", 112),
        "units": ("u1", 123),
        "codes": ("2i2", 252),
        "quaternion": ("6f4", 256),
        "srow": ("(3,4)f4", 280),
        "magic": ("S3", 344),
    },
    540: {
        "dim": ("8i8", 16),
        "datatype": ("i2", 12),
        "pixdim": ("8f8", 104),
        "vox_offset": ("i8", 168),
        "scale": ("2f8", 176),
        "units": ("i4", 500),
        "codes": ("2i4", 344),
        "quaternion": ("6f8", 352),
        "srow": ("(3,4)f8", 400),
        "magic": ("S3", 4),
    },
}
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_SCANNER_SPACE = 1
_MAX_HEADER_BYTES = 2**28
_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0])


@dataclass(frozen=True)
class Header:
    fields: np.void
    byte_order: str

    @property
    def size(self) -> list[int]:
        dim = self.fields["dim"]
        return [int(n) for n in dim[1 : 1 + dim[0]]]

    @property
    def analyze(self) -> bool:
        return self.fields["magic"] not in (b"n+1", b"ni1", b"n+2", b"ni2")


def read_header(path: Path) -> Header:
    with _open(_partner(path, "img", "hdr")) as file:
        start = file.read(max(_LAYOUTS))
    for length, layout in _LAYOUTS.items():
        for order in "<>":
            if np.frombuffer(start, f"{order}i4", 1)[0] == length:
                return Header(np.frombuffer(start, np.dtype(layout).newbyteorder(order), 1)[0], order)
    raise InputError(f"{path} is not a NIfTI image, or its header is damaged; unpack it or export the scan again.")


def read_nifti(path: Path) -> StoredScan:
    header = read_header(path)
    size = voxels.volume_size(header.size)
    dtype = np.dtype(header.byte_order + _TYPES.get(int(header.fields["datatype"]), "V3"))
    slope, intercept = (float(value) for value in np.nan_to_num(header.fields["scale"], posinf=0, neginf=0))
    if slope == 0:
        slope, intercept = 1.0, 0.0
    voxels.check_voxel_type(dtype, scaled=slope != 1)
    data, start = _partner(path, "hdr", "img"), int(header.fields["vox_offset"])
    with _open(data) as file:
        room = data.stat().st_size * (limits.MAX_DEFLATE_RATIO if isinstance(file, Inflating) else 1)
        if not 0 <= start <= _MAX_HEADER_BYTES or start + math.prod(size) * dtype.itemsize > room:
            raise refusals.damaged(data)
        image = voxels.blank_image(size)
        array = voxels.writable(image)
        file.read(max(start, 352) if header.fields["magic"] == b"n+1" else start)
        for slab in voxels.slabs(array):
            values = np.frombuffer(file.read(array[slab].size * dtype.itemsize), dtype)
            voxels.store(values.reshape(array[slab].shape), array[slab], slope, intercept)
        # Reading on to the end makes gzip compare its checksum.
        file.read(BLOCK_BYTES)
    affine, unoriented, warnings = geometry(header)
    affine = _RAS_TO_LPS @ affine * _MM_PER_UNIT.get(int(header.fields["units"]) & 7, 1.0)
    source = "Analyze file" if header.analyze else "NIfTI file"
    return StoredScan(image, affine[:, :3], affine[:, 3], source, unoriented, warnings)


def _partner(path: Path, this: str, other: str) -> Path:
    """The other half of an ``.hdr`` and ``.img`` pair, if ``path`` is the half named ``this``."""
    match = re.fullmatch(rf"(.*\.)({this})(\.gz)?", path.name, re.IGNORECASE)
    if not match:
        return path
    plain = path.with_name(match[1] + (other.upper() if match[2].isupper() else other))
    packed = plain.with_name(plain.name + ".gz")
    return packed if packed.exists() and not plain.exists() else plain


@contextmanager
def _open(path: Path) -> Iterator[IO[bytes] | Inflating]:
    with path.open("rb") as file:
        yield Inflating(file) if file.peek().startswith(GZIP_START) else file


def geometry(header: Header) -> tuple[NDArray, str, list[str]]:
    """The 3 x 4 map from indices to RAS, why it cannot be trusted (if so), and warnings."""
    spacing = np.abs(header.fields["pixdim"][1:4].astype(float))
    bare = np.column_stack([np.diag(spacing), np.zeros(3)])
    if header.analyze:
        return bare, "An Analyze file does not record its orientation", []
    qform_code, sform_code = header.fields["codes"]
    qform, sform = _qform(header.fields, spacing), header.fields["srow"].astype(float)
    has_qform, has_sform = qform_code > 0 and _usable(qform), sform_code > 0 and _usable(sform)
    if not has_sform:
        return (qform, "", []) if has_qform else (bare, "The NIfTI header has no orientation (no sform or qform)", [])
    lengths = np.linalg.norm(sform[:, :3], axis=0)
    if np.allclose(lengths, 1) and not np.allclose(spacing, 1, rtol=0.01) and spacing.all():
        sform[:, :3] *= spacing
        if not has_qform:
            return sform, "The NIfTI header's sform is a placeholder that ignores the voxel size", []
    if not has_qform:
        return sform, "", []
    codes = orientation_code(_RAS_TO_LPS @ sform[:, :3]), orientation_code(_RAS_TO_LPS @ qform[:, :3])
    if codes[0] != codes[1]:
        return sform, "The NIfTI header gives two orientations (sform {}, qform {})".format(*codes), []
    unit = sform[:, :3] / np.linalg.norm(sform[:, :3], axis=0)
    # A qform cannot hold a shear, so it differs from a sheared sform of necessity.
    if np.allclose(sform, qform, atol=0.01) or not np.allclose(unit.T @ unit, np.eye(3), atol=1e-4):
        return sform, "", []
    # The same choice as ITK's, so that the ribs lie on the scan in Slicer.
    name, affine = ("sform", sform) if sform_code == _SCANNER_SPACE else ("qform", qform)
    return affine, "", [f"The NIfTI header's sform and qform place the scan differently; the {name} was used."]


def _usable(affine: NDArray) -> bool:
    return bool(np.isfinite(affine).all() and np.linalg.det(affine[:, :3]) != 0)


def _qform(fields: np.void, spacing: NDArray) -> NDArray:
    vector, offset = fields["quaternion"].astype(float).reshape(2, 3)
    with np.errstate(all="ignore"):
        # In single precision a half turn leaves a small remainder, which the root would make a visible angle.
        rest = 1 - vector @ vector
        real, vector = (math.sqrt(rest), vector) if rest > 1e-7 else (0.0, vector / np.linalg.norm(vector))
        cross = np.cross(np.eye(3), vector)
        rotation = np.eye(3) + 2 * real * cross + 2 * cross @ cross
        return np.column_stack([rotation * spacing * [1, 1, -1 if fields["pixdim"][0] < 0 else 1], offset])
