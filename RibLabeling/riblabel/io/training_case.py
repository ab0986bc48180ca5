"""A corrected result with its image, as a folder that training reads. Only voxels and geometry are copied."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image

from riblabel.cxr.landmarks import moved
from riblabel.cxr.upright import as_labelled
from riblabel.grid import PIXEL_GRID, geometry_of
from riblabel.io.atomic import drafts_in
from riblabel.io.export_volume import write_volume
from riblabel.io.radiograph import Radiograph
from riblabel.ribs import RibSet

RIBS, CT, RADIOGRAPH = "ribs.json", "ct.nii.gz", "image.png"
_ABOUT_THE_STORED_GRID = ("quarter_turns", "inverted", "steps")


def write_case(ribs: RibSet, image: sitk.Image | Radiograph, folder: Path) -> None:
    """``ribs.json`` comes last, so a folder that has it is whole. The folder's other files are left alone."""
    ribs = replace(ribs, details={key: value for key, value in ribs.details.items() if key != "input"})
    with drafts_in(folder) as drafts:
        if isinstance(image, Radiograph):
            name, image = RADIOGRAPH, as_labelled(image, ribs)
            Image.fromarray(np.rint(image.pixels * 65535).astype(np.uint16)).save(drafts / name, compress_level=1)
            ribs = _as_shown(ribs, image)
        else:
            name = CT
            bare = sitk.GetImageFromArray(sitk.GetArrayViewFromImage(image))
            bare.CopyInformation(image)
            write_volume(bare, drafts / name)
            ribs = replace(ribs, geometry=geometry_of(image))
        ribs.save(drafts / RIBS)
        (folder / RIBS).unlink(missing_ok=True)
        for file in (name, RIBS):
            (drafts / file).replace(folder / file)


def _as_shown(ribs: RibSet, image: Radiograph) -> RibSet:
    """On the pixels of ``image.png``, which is upright and bone bright however the file was stored."""
    details = {key: value for key, value in ribs.details.items() if key not in _ABOUT_THE_STORED_GRID}
    return replace(
        moved(ribs, image.from_stored),
        geometry=replace(PIXEL_GRID, size=(*image.pixels.shape[::-1], 1)),
        details={**details, "spacing_mm": image.spacing or details.get("spacing_mm")},
    )
