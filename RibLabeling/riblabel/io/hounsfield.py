"""Whether voxels are Hounsfield units, told from where air and soft tissue lie in their histogram."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.errors import InputError
from riblabel.io.voxels import NOT_A_NUMBER, slabs

LOWEST_HU = -1024
_OFFSET = 1024
_BONE_HU = 250
_SAMPLES = 200_000
_REMEDY = "give the original CT, not a windowed or normalised copy, a mask, MR or PET"


def to_hounsfield(voxels: NDArray) -> list[str]:
    """Make 16-bit voxels HU in place, with padding as air, or refuse them. Returns warnings."""
    warnings = []
    lowest, highest = int(voxels.min()), int(voxels.max())
    if lowest == NOT_A_NUMBER:
        _check_missing(voxels[:, ::2, ::2] == NOT_A_NUMBER)
        warnings.append("Some voxels are not numbers (NaN); they were taken as air.")
    # A fixed stride could fall in step with the rows and see only the image's edge.
    sample = voxels.ravel()[np.random.default_rng(0).integers(voxels.size, size=_SAMPLES)]
    offset = _OFFSET if _looks_like_ct(sample.astype(np.int32) - _OFFSET, certain=True) else 0
    if offset:
        warnings.append(f"The values were Hounsfield units plus {_OFFSET}; the offset was removed.")
    else:
        _check_values(sample, highest)
    if offset or lowest < LOWEST_HU:
        for slab in slabs(voxels):
            np.maximum(voxels[slab], LOWEST_HU + offset, out=voxels[slab])
            voxels[slab] -= offset
    return warnings


def _check_missing(missing: NDArray) -> None:
    """Padding lies around the measured region. NaN between measured voxels hides anatomy."""
    measured = ~missing
    between = np.zeros_like(missing)
    for axis in range(3):
        before = np.logical_or.accumulate(measured, axis)
        after = np.flip(np.logical_or.accumulate(np.flip(measured, axis), axis), axis)
        between |= missing & before & after
    if np.count_nonzero(between) >= 0.001 * np.count_nonzero(measured):
        raise InputError("Voxels inside the scan are not numbers (NaN), so anatomy is missing; export the scan again.")


def _looks_like_ct(values: NDArray, *, certain: bool) -> bool:
    """Air and soft tissue make two peaks 1,000 apart. ``certain`` asks for peaks that no MR or PET has."""

    def count(low: float, high: float) -> int:
        return int(np.count_nonzero((values >= low) & (values < high)))

    air, soft, body = count(-1100, -650), count(-250, 250), count(-500, np.inf)
    peaks = air >= max(1, 0.5 * count(-1500, -400)) and soft >= max(1, 0.4 * body) and count(750, np.inf) < 0.3 * soft
    # Without the tail of bone, a negated scan would pass with its air taken for tissue.
    narrow = count(-150, 150) >= 0.55 * body and count(-650, -250) < 0.3 * soft and count(200, 600) > 0.003 * soft
    return peaks and (narrow or not certain)


def _check_values(sample: NDArray, highest: int) -> None:
    lowest = int(sample[sample > NOT_A_NUMBER].min(initial=highest))
    span = f"its values run from {lowest} to {highest}"
    if highest < _BONE_HU:
        raise InputError(
            f"The scan shows no ribs: {span}, and nothing reaches the Hounsfield units of bone; {_REMEDY}."
        )
    if not _looks_like_ct(sample, certain=False):
        raise InputError(
            f"The scan is not in Hounsfield units: {span}, without air near -1000 and soft tissue near 0; {_REMEDY}."
        )
    clipped = np.mean(sample == highest) > 0.002 and len(np.unique(sample)) > 100
    if clipped and highest < 2 * _BONE_HU:
        raise InputError(f"The scan's Hounsfield units are cut off at {highest}, which flattens bone; {_REMEDY}.")
