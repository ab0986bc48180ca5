"""A corrected result with its image, as a folder that training reads. Only voxels and geometry are copied."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from PIL import Image

from riblabel.grid import PIXEL_GRID, geometry_of
from riblabel.io.atomic import drafts_in
from riblabel.io.export_volume import write_volume
from riblabel.io.radiograph import Radiograph
from riblabel.ribs import RibSet

RIBS, CT, RADIOGRAPH = "ribs.json", "ct.nii.gz", "image.png"


def write_case(ribs: RibSet, image: sitk.Image | Radiograph, folder: Path) -> None:
    """``ribs.json`` comes last, so a folder that has it is whole. The folder's other files are left alone."""
    ribs = replace(ribs, details={key: value for key, value in ribs.details.items() if key != "input"})
    with drafts_in(folder) as drafts:
        if isinstance(image, Radiograph):
            name = RADIOGRAPH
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
    moved = tuple(
        replace(
            rib,
            points=image.from_stored(rib.points),
            keypoint=None if rib.keypoint is None else image.from_stored(rib.keypoint),
        )
        for rib in ribs
    )
    geometry = replace(PIXEL_GRID, size=(*image.pixels.shape[::-1], 1))
    return replace(ribs, ribs=moved, geometry=geometry, details={**ribs.details, "spacing_mm": image.spacing})
