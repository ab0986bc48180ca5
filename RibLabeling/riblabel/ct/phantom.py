"""A generated chest whose rib centerlines are known exactly, for self-tests and for measuring accuracy."""

from __future__ import annotations

import numpy as np
import SimpleITK as sitk

from riblabel.ct.phantom_chest import draw_chest
from riblabel.ct.preprocess import as_image
from riblabel.ribs import RibSet


def make_phantom(seed: int = 0, *, pairs: int = 12, cervical: bool = False) -> tuple[sitk.Image, RibSet]:
    """A CT in HU and its true ribs. The seed varies size, shape and noise."""
    hu, ribs = draw_chest(np.random.default_rng(seed), pairs, cervical)
    return as_image(hu), ribs
