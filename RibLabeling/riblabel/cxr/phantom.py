"""A drawn chest radiograph with exact centerlines, for self-tests. The shipped model has trained on such drawings."""

from __future__ import annotations

import numpy as np
import SimpleITK as sitk

from riblabel.cxr.drawing import draw_chest
from riblabel.ribs import Geometry, RibSet


def make_phantom(seed: int = 0) -> tuple[sitk.Image, RibSet]:
    """A 16-bit image of 1 mm pixels, bone bright, and its ribs 2 to 9."""
    pixels, ribs = draw_chest(seed)
    image = sitk.GetImageFromArray(np.rint(pixels * 4095).astype(np.uint16))
    geometry = Geometry((*image.GetSize(), 1), (1.0, 1.0, 1.0), (0.0, 0.0, 0.0), tuple(np.eye(3).ravel().tolist()))
    return image, RibSet("CXR", tuple(rib for rib in ribs if rib.keypoint is not None), geometry=geometry)
