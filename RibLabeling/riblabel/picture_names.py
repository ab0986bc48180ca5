"""The ribs' names in a picture of a result."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from riblabel.ribs import RibSet
from riblabel.tables.colours import rib_colour


def write_names(picture: Image.Image, ribs: RibSet, ends: list[NDArray], size: int, top: int = 0) -> None:
    """Each name goes outside its rib's pixel in ``ends``, below ``top`` and clear of the others. ``!`` marks doubt."""
    draw, font, margin = ImageDraw.Draw(picture), ImageFont.load_default(size), 1.3 * size
    rows = np.arange(top + size / 2, max(picture.height - size / 2, top + size))
    taken = np.empty((0, 3))
    for rib, (x, y) in zip(ribs, ends, strict=True):
        text = rib.label + "!" * rib.doubtful
        half = font.getlength(text) / 2
        x = np.clip(x + (margin if rib.side == "left" else -margin), margin, picture.width - margin)
        y = _nearest_free(y, rows, taken[np.abs(taken[:, 0] - x) < taken[:, 2] + half, 1], size)
        draw.text((x, y), text, rib_colour(rib.label), font, "mm", stroke_width=2, stroke_fill="black")
        taken = np.vstack([taken, [x, y, half]])


def _nearest_free(wanted: float, rows: NDArray, taken: NDArray, gap: float) -> float:
    """The one of ``rows`` nearest to ``wanted`` among those that come closer than ``gap`` to the fewest ``taken``."""
    clashes = (np.abs(rows[:, None] - taken) < gap).sum(axis=1)
    return float(rows[np.lexsort((np.abs(rows - wanted), clashes))[0]])
