"""A child's scan, enlarged to the adult size that the network and the tracing know."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.preprocess import resample
from riblabel.ct.volume import Volume
from riblabel.io.scan import Scan

_TISSUE_HU = -500
_STEP = 3
# A body's size is the root of its largest cross-section. The training scans of adults' trunks have 230 to 350 mm.
_ADULT_MM = 250.0
_SMALL_MM = (60.0, 175.0)
_REACH = 1.4
"""What is kept of each slice, in sizes from the body's middle; all of a wide field would not fit in memory."""


def magnification_of(hu: Volume) -> float:
    """1 unless the body is small. An adult in a narrow field looks small too, so this is only worth a try."""
    size = _size_and_middle(hu)[0]
    return round(_ADULT_MM / size, 2) if _SMALL_MM[0] < size < _SMALL_MM[1] else 1.0


def enlarged(scan: Scan, magnification: float) -> Volume:
    if magnification == 1:
        return scan.volume
    size, middle = _size_and_middle(scan.volume)
    reach = np.array([_REACH * size, _REACH * size, np.inf])
    return resample(scan.image, within=(middle - reach, middle + reach), magnification=magnification)


def _size_and_middle(hu: Volume) -> tuple[float, NDArray]:
    tissue = hu.array[::_STEP, ::_STEP, ::_STEP] > _TISSUE_HU
    largest = int(tissue.sum(axis=(1, 2)).argmax())
    voxels = np.argwhere(tissue[largest])
    middle = np.r_[largest, voxels.sum(axis=0) / max(len(voxels), 1)]
    return float(np.sqrt(len(voxels)) * _STEP * hu.spacing_mm), hu.index_to_lps(middle * _STEP)
