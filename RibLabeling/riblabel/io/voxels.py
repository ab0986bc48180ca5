"""What every CT reader fills in: 16-bit voxels, written once, and what the header says about their place."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from riblabel.errors import InputError
from riblabel.io import limits, refusals

NOT_A_NUMBER = -32768
"""Stands for NaN and infinity; real values are clipped above it."""
MIN_SLICES = 8
_SLAB_VOXELS = 2**21


@dataclass(eq=False)
class StoredScan:
    """A scan as its file holds it, before its values and geometry are checked."""

    image: sitk.Image
    """From ``blank_image``; it carries no geometry and no header fields."""
    axes: NDArray
    """3 x 3: each column is one step along a voxel axis (column, row, slice), in LPS mm."""
    origin: NDArray
    source: str
    unoriented: str = ""
    """Why the directions of ``axes`` cannot be trusted, if so; their lengths can."""
    warnings: list[str] = field(default_factory=list)


def volume_size(size: Sequence[int]) -> tuple[int, ...]:
    """The three sizes of a header's dimensions, if these describe one volume within the limits."""
    limits.check_voxel_count(size)
    if min(size) < 1:
        raise InputError("The image holds no voxels; export the scan again.")
    if sum(n > 1 for n in size) < 3:
        raise refusals.not_a_ct()
    if any(n > 1 for n in size[3:]):
        raise InputError(f"The image holds several volumes ({limits.dimensions(size)}); save one of them by itself.")
    if min(size[:3]) < MIN_SLICES:
        raise InputError(f"The scan has only {min(size[:3])} slices, too few to follow ribs; give the whole series.")
    return tuple(size[:3])


def check_voxel_type(dtype: np.dtype, scaled: bool = False) -> None:
    if dtype.kind not in "iuf":
        raise InputError(
            "The voxels are colours, vectors or complex numbers, not Hounsfield units; give the CT itself."
        )
    if dtype.itemsize == 1 and not scaled:
        raise InputError(
            "The voxels have 8 bits, so they are a windowed picture or a mask, not Hounsfield units; "
            "give the original CT."
        )


def blank_image(size: Sequence[int]) -> sitk.Image:
    try:
        return sitk.Image([int(n) for n in size], sitk.sitkInt16)
    except RuntimeError as error:
        raise MemoryError from error


def writable(image: sitk.Image) -> NDArray:
    """The voxels of a 16-bit image as (slice, row, column), valid for as long as the image lives.

    SimpleITK offers only read-only views and copies, and a copy would double the memory that a scan needs.
    """
    view = sitk.GetArrayViewFromImage(image)
    return np.ctypeslib.as_array(ctypes.cast(view.ctypes.data, ctypes.POINTER(ctypes.c_int16)), view.shape)


def slabs(voxels: NDArray) -> Iterator[slice]:
    """Runs of slices small enough that temporary arrays do not count."""
    step = max(1, _SLAB_VOXELS // voxels[0].size)
    return (slice(start, start + step) for start in range(0, len(voxels), step))


def store(values: NDArray, out: NDArray, slope: float = 1.0, intercept: float = 0.0) -> None:
    """Write ``values * slope + intercept`` to 16-bit voxels."""
    only_shifted = values.dtype.kind in "iu" and slope == 1 and float(intercept).is_integer()
    if only_shifted and max(-int(values.min()), int(values.max())) + abs(intercept) < -NOT_A_NUMBER:
        np.add(values, int(intercept), out=out, dtype=np.int16, casting="unsafe")
        return
    with np.errstate(all="ignore"):
        scaled = np.multiply(values, slope, dtype=np.float32)
        scaled += intercept
        missing = ~np.isfinite(scaled)
        np.clip(np.rint(scaled, out=scaled), NOT_A_NUMBER + 1, -NOT_A_NUMBER - 1, out=out, casting="unsafe")
    out[missing] = NOT_A_NUMBER
