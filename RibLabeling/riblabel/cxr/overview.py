"""The picture of a radiograph's result."""

from __future__ import annotations

import os

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont

from riblabel.cxr.upright import as_labelled
from riblabel.io.radiograph import Radiograph, read_radiograph
from riblabel.picture_names import write_names
from riblabel.ribs import RibSet
from riblabel.tables.colours import rib_colour

_DOT_RADIUS = 4


def render_overview(
    image: str | os.PathLike[str] | sitk.Image | Radiograph, ribs: RibSet, size: int = 1000
) -> Image.Image:
    """Upright and bone bright, ``size`` pixels on its longer side. ``!`` marks doubt and a ring an inferred point."""
    radiograph = as_labelled(read_radiograph(image), ribs)
    shape = np.array(radiograph.pixels.shape[::-1])
    width, height = np.maximum(np.rint(shape * size / shape.max()), 1).astype(int).tolist()
    grey = Image.fromarray((radiograph.pixels * 255).astype(np.uint8))
    picture = grey.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2.0).convert("RGB")
    letters = max(size // 50, 11)
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(letters)
    for text, x, anchor in (("R", 10, "lb"), ("L", width - 10, "rb")):
        draw.text((x, height - 10), text, "white", font, anchor, stroke_width=2, stroke_fill="black")
    scale = np.array([width, height]) / shape
    lines = [(radiograph.from_stored(rib.points) + 0.5) * scale - 0.5 for rib in ribs]
    for rib, line in zip(ribs, lines, strict=True):
        colour = rib_colour(rib.label)
        draw.line(line.ravel().tolist(), colour, max(size // 500, 1))
        if rib.keypoint is not None:
            centre = (radiograph.from_stored(rib.keypoint) + 0.5) * scale - 0.5
            dot = [*(centre - _DOT_RADIUS), *(centre + _DOT_RADIUS)]
            draw.ellipse(dot, None if rib.inferred else colour, colour, 2)
    write_names(picture, ribs, [line[-1] for line in lines], letters)
    return picture
