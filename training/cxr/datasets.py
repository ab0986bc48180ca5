"""Readers for the folders that training takes: exported cases, and a collection with a table of its cases."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path

import riblabel
from riblabel.ct.preprocess import resample
from riblabel.cxr.upright import as_labelled
from riblabel.errors import InputError
from riblabel.io.radiograph import read_radiograph
from riblabel.io.scan import read_scan
from riblabel.ribs import RibSet
from training.cxr.example import Example
from training.cxr.slabs import Slabs

_CT_LABELS = {"train": "ct", "test": "ct-test"}
_NEEDED_RIBS = ("L3", "R3", "L7", "R7")


def _cases_below(folder: Path, image_name: str) -> list[tuple[Path, Path]]:
    cases = [(image, image.with_name("ribs.json")) for image in sorted(folder.rglob(image_name))]
    if not cases:
        raise InputError(f"There is no {image_name} below {folder}; give a folder of exported training cases.")
    return cases


def read_exports(folder: Path) -> Iterator[Example]:
    """Every folder with ``image.png`` and ``ribs.json``. A rib still in doubt teaches nothing."""
    for image, labels in _cases_below(folder, "image.png"):
        ribs = riblabel.load(labels)
        if ribs.modality != "CXR":
            raise InputError(f"{labels} holds the ribs of a CT; export the radiograph again.")
        trusted = tuple(rib for rib in ribs if rib.edited or not rib.doubtful)
        radiograph = as_labelled(read_radiograph(image), ribs)
        yield Example.of(
            image.parent.name, radiograph, RibSet("CXR", trusted, absent=ribs.absent, details=ribs.details)
        )


def _rows(table: Path, split: str) -> list[dict[str, str]]:
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            return [row for row in csv.DictReader(file) if row["split"] == split]
    except (OSError, KeyError) as error:
        raise InputError(f"{table} is missing or has no split column; see docs/training-cxr.md.") from error


def collection_images(data: Path, split: str) -> list[tuple[Path, dict[str, str]]]:
    """The radiographs of one split, each with its row of ``cxr/images.csv``."""
    return [(data / "cxr" / "images" / row["image"], row) for row in _rows(data / "cxr" / "images.csv", split)]


def read_collection(data: Path, labels: Mapping[str, RibSet]) -> Iterator[Example]:
    """The ``train`` radiographs. Those without labels serve the view classifier alone."""
    for path, row in collection_images(data, "train"):
        radiograph = read_radiograph(path, spacing=float(row["spacing_mm"]) if row.get("spacing_mm") else None)
        yield Example.of(path.name, radiograph, labels.get(path.name, RibSet("CXR", ())))


def collection_cts(data: Path, split: str) -> list[tuple[Path, Path]]:
    """Each scan of one split that has labels in the repository, with those labels."""
    names = (row["case"] for row in _rows(data / "ct" / "cases.csv", split))
    folder = Path(__file__).parents[1] / "labels" / _CT_LABELS[split]
    cases = [(data / "ct" / name / "ct.nii.gz", folder / f"{name}.json") for name in names]
    return [(scan, labels) for scan, labels in cases if scan.exists() and labels.exists()]


def exported_cts(folder: Path) -> list[tuple[Path, Path]]:
    return _cases_below(folder, "ct.nii.gz")


def slabs_of(scan: Path, labels: Path) -> Slabs | None:
    """None for a scan that does not hold the upper chest."""
    ribs = riblabel.load(labels)
    if not all(label in ribs and ribs[label].head_in_view for label in _NEEDED_RIBS):
        return None
    return Slabs.of(resample(read_scan(scan).image), ribs)


def read_slabs(folder: Path) -> list[Slabs]:
    paths = sorted(folder.glob("*.npz"))
    if not paths:
        raise InputError(f"There is no prepared CT in {folder}; run `python -m training.cxr prepare` first.")
    return [Slabs.load(path) for path in paths]
