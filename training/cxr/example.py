"""A radiograph with its labels, as training and evaluation hold it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from riblabel.cxr.landmarks import keypoint_of, moved
from riblabel.ribs import Rib, RibSet

if TYPE_CHECKING:
    from riblabel.io.radiograph import Radiograph

_LONGEST_SIDE = 640


@dataclass(frozen=True)
class Example:
    """Pixels as conventionally shown, and whichever ribs are labelled, on those pixels."""

    name: str
    pixels: NDArray
    ribs: RibSet
    """``details["spacing_mm"]`` is the size of these pixels, if it is known."""

    @classmethod
    def of(cls, name: str, radiograph: Radiograph, ribs: RibSet) -> Example:
        """From ribs on the file's stored grid. A large image is reduced, so that thousands fit in memory."""
        factor = -(-max(radiograph.pixels.shape) // _LONGEST_SIDE)
        pixels = np.asarray(Image.fromarray(np.ascontiguousarray(radiograph.pixels)).reduce(factor))
        spacing = ribs.details.get("spacing_mm")
        if spacing:
            spacing *= np.sqrt(abs(np.linalg.det(radiograph.shown_to_stored)))
        spacing = spacing or radiograph.spacing
        shown = moved(ribs, lambda points: (radiograph.from_stored(points) + 0.5) / factor - 0.5)
        details = {"spacing_mm": spacing and spacing * factor}
        return cls(name, pixels, RibSet("CXR", tuple(map(_by_the_rule, shown)), absent=ribs.absent, details=details))


def _by_the_rule(rib: Rib) -> Rib:
    """A dragged or renumbered key point may lie anywhere along its rib; the centerline says where it belongs."""
    return replace(rib, keypoint=keypoint_of(rib.points, rib.number)) if rib.number and not rib.cut else rib
