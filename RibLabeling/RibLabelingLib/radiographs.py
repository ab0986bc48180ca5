"""What a radiograph needs beyond a volume node's pixels, and how corrections outlast a new solution."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import slicer
from numpy.typing import ArrayLike, NDArray

from riblabel.control_points import distances_to_line
from riblabel.cxr.landmarks import LABELS
from riblabel.revision import anchor_of, revise
from riblabel.ribs import RibSet
from RibLabelingLib import volumes
from RibLabelingLib.voxels import Voxels

# The modality, view, patient orientation and polarity. None of them identifies a patient.
_TAGS = ("0008|0060", "0018|5101", "0020|0020", "0028|0004", "2050|0020")
_KEPT_TAGS = "RibLabeling.Tags"


def voxels_of(volume: Any) -> Voxels:
    """The node's pixels, with the DICOM tags that Slicer drops. They are kept on the node, for a saved scene."""
    if not volume.GetAttribute(_KEPT_TAGS):
        volume.SetAttribute(_KEPT_TAGS, json.dumps(_read_tags(_dicom_file(volume))))
    return replace(volumes.voxels_of(volume), tags=json.loads(volume.GetAttribute(_KEPT_TAGS)))


def _read_tags(path: str) -> dict[str, str]:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetImageIO("GDCMImageIO")
    reader.SetFileName(path)
    try:
        reader.ReadImageInformation()
    except RuntimeError:  # not DICOM, or no longer there
        return {}
    return {tag: reader.GetMetaData(tag) for tag in _TAGS if reader.HasMetaDataKey(tag)}


def _dicom_file(volume: Any) -> str:
    uids = (volume.GetAttribute("DICOM.instanceUIDs") or "").split()
    database = getattr(slicer, "dicomDatabase", None)
    return (uids and database and database.fileForInstance(uids[0])) or volumes.source_file(volume)


def released(ribs: RibSet, moved: Mapping[str, ArrayLike]) -> RibSet:
    """A point that is put on another rib overrules that side's earlier corrections, which would now contradict it."""
    sides = set()
    for label, point in moved.items():
        nearest = min(ribs, key=lambda rib: distances_to_line(np.array([point], dtype=float), rib.points)[0])
        if nearest.label != label and (nearest.edited or nearest.reviewed):
            sides.add(nearest.side)
    free = (replace(rib, edited=False, reviewed=False) if rib.side in sides else rib for rib in ribs)
    return replace(ribs, ribs=tuple(free))


def settled_points(ribs: RibSet) -> dict[str, NDArray]:
    """The key points that a person has moved, renumbered or reviewed, and that the model knows."""
    return {
        rib.label: rib.keypoint
        for rib in ribs
        if (rib.edited or rib.reviewed) and rib.keypoint is not None and rib.label in LABELS
    }


def with_corrections(solved: RibSet, before: RibSet, moved: Collection[str]) -> RibSet:
    """A new solution in which earlier corrections stand: settled ribs are kept, deleted ones stay away."""
    kept = {rib.label: rib for rib in before if (rib.edited or rib.reviewed) and rib.label not in moved}
    ribs = (*kept.values(), *(rib for rib in solved if rib.label not in kept))
    details = {**before.details, **as_proposed(solved).details}
    merged = replace(solved, ribs=ribs, anchor=before.anchor, details=details)
    gone = [rib for rib in merged if rib.label in before.details.get("proposed", ()) and rib.label not in before]
    return revise(merged, {rib: None for rib in gone if anchor_of(before, rib.side) != "user"})


def as_proposed(solved: RibSet) -> RibSet:
    """Notes which ribs the model gave, so that one deleted later can be told from one never found."""
    return replace(solved, details={**solved.details, "proposed": solved.labels})
