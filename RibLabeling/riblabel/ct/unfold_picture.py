"""Grey values, labels and the scale of the unfolded cage."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from riblabel.ribs import Rib
from riblabel.tables.colours import rib_colour

_TICK_MM = 50
_QUIET = (150, 150, 150)
_BRIDGED = (255, 190, 60)


class Caption(NamedTuple):
    """Text about the rib ``label``, centred on a pixel. A ``!`` marks a doubtful rib."""

    label: str
    text: str
    column: int
    row: int


def in_grey(hu: NDArray, width: float, level: float) -> Image.Image:
    return Image.fromarray(np.clip((hu - level) * (255 / width) + 128, 0, 255).astype(np.uint8))


def annotation_layer(
    size: tuple[int, int],
    captions: Sequence[Caption],
    strips: Sequence[tuple[Rib, NDArray, int]],
    half_row: int,
    pixel_mm: float,
    *,
    from_below: bool,
) -> Image.Image:
    """A transparent layer. ``strips`` gives each rib's columns, from its head on, and its middle row."""
    layer = Image.new("RGBA", size)
    draw, large, small = ImageDraw.Draw(layer), ImageFont.load_default(18), ImageFont.load_default(13)
    drawn = {rib.label: columns[-1] for rib, columns, _ in strips}
    for label, text, column, row in captions:
        if label not in drawn:
            draw.text((column, row), text, _QUIET, small, "mm")
            continue
        draw.text((column, row), text, rib_colour(label), large, "mm")
        inwards = 1 if column < drawn[label] else -1
        leader = np.arange(column + 28 * inwards, drawn[label] - 4 * inwards, 6 * inwards)
        draw.point([(int(x), row) for x in leader], (*rib_colour(label), 130))
    for rib, columns, row in strips:
        draw.line([(columns[0], row + half_row), (columns[-1], row + half_row)], "black")
        for stretch in rib.bridged:
            ends = columns[np.rint(np.divide(stretch, pixel_mm)).astype(int).clip(0, len(columns) - 1)]
            draw.line([(x, row + half_row - 2) for x in ends], _BRIDGED, 2)
        if not rib.head_in_view:
            anchor = "lt" if rib.side == "left" else "rt"
            draw.text((columns[2], row - half_row + 1), "head not seen", _BRIDGED, small, anchor)
    for side, text, x, anchor in (("right", "Right", 12, "lm"), ("left", "Left", size[0] - 12, "rm")):
        draw.text((x, 16), text, "white", large, anchor)
        longest = max((columns for rib, columns, _ in strips if rib.side == side), key=len, default=np.array([]))
        for mm in range(0, int((len(longest) - 1) * pixel_mm), _TICK_MM):
            column = longest[round(mm / pixel_mm)]
            draw.line([(column, size[1] - 28), (column, size[1] - 23)], _QUIET)
            draw.text((column, size[1] - 12), f"{mm} mm" if mm else "0", _QUIET, small, "mm")
    legend = {
        "numbers counted from below": from_below,
        "!  check the number": any(rib.doubtful for rib, _, _ in strips),
        "orange line: no bone seen": any(rib.bridged for rib, _, _ in strips),
    }
    draw.text((size[0] / 2, 16), "      ".join(text for text, shown in legend.items() if shown), _QUIET, small, "mm")
    return layer
