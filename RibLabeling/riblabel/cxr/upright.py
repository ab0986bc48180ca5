"""Undoing a turn or an inversion that the view classifier found."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from riblabel.io.radiograph import Radiograph
from riblabel.ribs import RibSet


def put_right(radiograph: Radiograph, quarter_turns: int, inverted: bool) -> Radiograph:
    """The same file with upright, bone-bright pixels, and the map to its stored grid to match."""
    pixels, to_stored = radiograph.pixels, radiograph.shown_to_stored
    for _ in range(quarter_turns):
        to_stored = to_stored @ np.array([[0, 1, 0], [-1, 0, len(pixels) - 1], [0, 0, 1]])
        pixels = np.rot90(pixels, -1)
    assumed = radiograph.orientation_assumed or quarter_turns > 0
    pixels = 1 - pixels if inverted else pixels
    return replace(radiograph, pixels=pixels, shown_to_stored=to_stored, orientation_assumed=assumed)


def as_labelled(radiograph: Radiograph, ribs: RibSet) -> Radiograph:
    """Put right as it was when ``ribs`` was made."""
    return put_right(radiograph, ribs.details.get("quarter_turns", 0), ribs.details.get("inverted", False))
