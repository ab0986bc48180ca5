"""How large an input may be. Each limit is checked before memory is set aside."""

from __future__ import annotations

import math
from collections.abc import Sequence

from riblabel.errors import InputError

MAX_VOXELS = 2**31
"""8,192 slices of 512 x 512."""
MAX_PIXELS = 80_000_000
"""Of one radiograph or slice."""
MAX_FILES = 100_000
MAX_ZIP_BYTES = 16 * 2**30
MAX_ZIP_RATIO = 200
MAX_DEFLATE_RATIO = 1032
"""No gzip or zlib stream expands by more."""
MAX_JSON_BYTES = 64 * 2**20


def dimensions(size: Sequence[float]) -> str:
    """``512 x 512 x 133``, or ``0.703 x 0.703 x 2.5``."""
    return " x ".join(f"{n:.0f}" if n >= 100 else f"{n:.3g}" for n in size)


def check_voxel_count(size: Sequence[int]) -> None:
    if math.prod(size) > MAX_VOXELS:
        raise InputError(
            f"The header claims {dimensions(size)} voxels, more than the limit of {MAX_VOXELS:,}; "
            "crop the scan to the chest, or export it again if the header is damaged."
        )


def check_pixel_count(size: Sequence[int]) -> None:
    if math.prod(size) > MAX_PIXELS:
        raise InputError(
            f"The header claims {dimensions(size)} pixels, more than the limit of {MAX_PIXELS:,}; "
            "scale the image down, or export it again if the header is damaged."
        )
