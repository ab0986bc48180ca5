"""Prepared cases: ``NAME.npz`` holds the voxels on the network's grid and ``NAME.json`` the ribs."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from riblabel.ct.phantom_chest import draw_chest
from riblabel.ct.volume import SPACING_MM, Volume
from riblabel.errors import InputError
from riblabel.io.atomic import replacing
from riblabel.io.ribs_json import load
from riblabel.ribs import RibSet
from training.ct.batches import Source
from training.ct.case import Case
from training.ct.simulate import simulate_ct


def save_prepared(folder: Path, name: str, volume: Volume, ribs: RibSet, *, label_map: bool = False) -> None:
    with replacing(folder / f"{name}.npz") as draft:
        voxels = {"anatomy" if label_map else "hu": volume.array}
        np.savez(draft, allow_pickle=False, origin=volume.origin, **voxels)
    ribs.save(folder / f"{name}.json")


def prepared_names(folder: Path) -> list[str]:
    if not (names := sorted(path.stem for path in folder.glob("*.npz"))):
        raise InputError(f"{folder} holds no prepared cases; run `python -m training prepare` first.")
    return names


def read_prepared(folder: Path, name: str) -> tuple[Volume, RibSet, bool]:
    """The voxels, the ribs, and whether the voxels are a label map rather than HU."""
    with np.load(folder / f"{name}.npz") as arrays:
        label_map = "anatomy" in arrays
        volume = Volume(arrays["anatomy" if label_map else "hu"], arrays["origin"], SPACING_MM)
    return volume, load(folder / f"{name}.json"), label_map


def sources(folder: Path, names: Iterable[str], phantoms: int = 0) -> list[Source]:
    """What training draws its scans from. Each is read when its turn comes, so any number of cases fits in memory."""
    return [*(partial(_case, folder, name) for name in names), *[_phantom] * phantoms]


def _case(folder: Path, name: str, rng: np.random.Generator) -> Case:
    volume, ribs, label_map = read_prepared(folder, name)
    return Case.of(simulate_ct(volume, ribs, rng) if label_map else volume, ribs)


def _phantom(rng: np.random.Generator) -> Case:
    return Case.of(*draw_chest(rng, int(rng.choice([11, 12, 13], p=[0.2, 0.6, 0.2])), cervical=rng.random() < 0.2))
