"""Reading labelled scans in the layouts that researchers have them in."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from riblabel import curves
from riblabel.ct.preprocess import resample
from riblabel.ct.volume import Volume
from riblabel.errors import InputError
from riblabel.grid import geometry_of, index_to_lps
from riblabel.io import markups_json, ribs_json
from riblabel.io.scan import read_scan
from riblabel.ribs import SIDES, Rib, RibSet, numbered_label
from training.ct import anatomy as labels
from training.ct.mask_ribs import ribs_from_masks, with_true_sides

_SCAN_NAMES = ("ct.nii.gz", "ct.nii", "ct.nrrd", "ct.mha")


@dataclass(frozen=True)
class Labelled:
    volume: Volume
    ribs: RibSet
    label_map: bool = False
    """There is no scan: ``volume`` is a map of the anatomy, from which training simulates one."""


def find_cases(root: Path, labels_folder: Path | None = None) -> Iterator[tuple[str, Callable[[], Labelled]]]:
    """Each case at or below this folder: its name, and the function that reads it."""
    for folder in sorted({root, *(path for path in root.rglob("*") if path.is_dir())}):
        if any((folder / name).exists() for name in (*_SCAN_NAMES, "anatomy.nii.gz")):
            yield folder.resolve().name, partial(_read_folder, folder, labels_folder)
    for scan in sorted(root.rglob("RibFrac*-image.nii.gz")):
        name = scan.name.removesuffix("-image.nii.gz")
        yield name, partial(_read_ribseg, root, name, scan)


def _read_folder(folder: Path, labels_folder: Path | None) -> Labelled:
    scan = next((folder / name for name in _SCAN_NAMES if (folder / name).exists()), None)
    volume = resample(read_scan(scan).image) if scan else _label_map(folder / "anatomy.nii.gz")
    hu = volume if scan else None
    given = labels_folder / f"{folder.name}.json" if labels_folder else folder / "ribs.json"
    if given.exists():
        ribs = ribs_json.load(given)
    elif labels_folder:
        raise InputError(f"{labels_folder} has no {given.name}.")
    elif markups := sorted(folder.glob("*.mrk.json")):
        ribs = markups_json.load(*markups)
    elif (folder / "segmentations").is_dir():
        ribs = ribs_from_masks(*_totalsegmentator_maps(folder / "segmentations", volume), hu)
    elif (folder / "ribs.nii.gz").exists():
        anatomy = _label_map(folder / "anatomy.nii.gz") if (folder / "anatomy.nii.gz").exists() else None
        ribs = ribs_from_masks(_label_map(folder / "ribs.nii.gz"), anatomy, hu)
    else:
        raise InputError("It has no ribs.json, markups, segmentations folder or ribs.nii.gz.")
    return Labelled(volume, ribs, label_map=scan is None)


def _label_map(path: Path) -> Volume:
    return resample(read_label_image(path), labels=True)


def read_label_image(path: Path) -> sitk.Image:
    try:
        return sitk.ReadImage(str(path))
    except RuntimeError as error:
        raise InputError(f"The label map {path.name} cannot be read; save it again as NIfTI.") from error


def _totalsegmentator_maps(folder: Path, grid: Volume) -> tuple[Volume, Volume]:
    """The rib masks, and the spine that their heads are placed by, from one file for each structure."""

    def combined(values: dict[str, int]) -> Volume:
        array = np.zeros(grid.array.shape, np.int16)
        for name, value in values.items():
            if (path := folder / f"{name}.nii.gz").exists():
                array[_label_map(path).array > 0] = value
        return Volume(array, grid.origin, grid.spacing_mm)

    ribs = {f"rib_{side}_{n}": 12 * index + n for index, side in enumerate(SIDES) for n in range(1, 13)}
    spine = {f"vertebrae_T{n}": labels.thoracic_vertebra(n) for n in range(1, 13)}
    spine |= {"vertebrae_C7": labels.thoracic_vertebra(0), "spinal_cord": labels.SPINAL_CORD}
    return combined(ribs), combined(spine)


def _read_ribseg(root: Path, name: str, scan: Path) -> Labelled:
    """RibSeg v2 centerlines (``cl``, in voxel indices) or else its masks, beside RibFrac's scans."""
    image = read_scan(scan).image
    if centerlines := next(root.rglob(f"{name}.npz"), None):
        with np.load(centerlines) as arrays:
            lines = [index_to_lps(geometry_of(image), line) for line in arrays["cl"].astype(float)]
        found = [
            Rib(numbered_label(SIDES[index // 12], index % 12 + 1), curves.resample(line))
            for index, line in enumerate(lines)
            if np.isfinite(line).all() and curves.length(line) > 5
        ]
        ribs = RibSet("CT", tuple(found), anchor="user")
    elif masks := next(root.rglob(f"{name}-rib-seg.nii.gz"), None):
        ribs = ribs_from_masks(_label_map(masks))
    else:
        raise InputError(f"Neither {name}.npz nor {name}-rib-seg.nii.gz lies under {root}.")
    hu, ribs = resample(image), with_true_sides(ribs)
    if not len(ribs) or np.median(hu.nearest(np.vstack([rib.points for rib in ribs]), -1000)) < 60:
        raise InputError("Its centerlines do not lie on bone; check that scan and labels belong together.")
    return Labelled(hu, ribs)
