"""A CT reduced to what projections need: coronal slabs of soft tissue, ribs and other bone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import Volume
from riblabel.io.atomic import replacing
from riblabel.ribs import RibSet, opposite_label
from training.ct.lungs import filled_front_to_back

PIXEL_MM = 1.5
SLAB_MM = 4.5
VOXEL_MM = (SLAB_MM, PIXEL_MM, PIXEL_MM)
HU_PER_STEP = (16.0, 6.0, 8.0)
"""What one stored step of each layer stands for."""
RIB_SETS = 3
"""Every third rib belongs to the same set."""

_SOFT_TISSUE_HU = 50
_BONE_HU = 130
_RIB_RADIUS_MM = 10.0
_CHEST_MM = (-340, 60)
"""What is kept below and above the top of the ribs."""


@dataclass(frozen=True)
class Slabs:
    layers: NDArray
    """Bytes indexed (slab from front to back, layer, row from the head down, column towards the patient's left)."""
    lines: dict[str, NDArray]
    """Each numbered rib as (column, row, slab) millimetres from the middle of ``layers``."""

    @classmethod
    def of(cls, hu: Volume, ribs: RibSet) -> Slabs:
        """``hu`` has voxels of ``PIXEL_MM``."""
        # A projection is centred on the slabs, so a long scan would put the apex outside it.
        top = hu.lps_to_index(np.vstack([rib.points for rib in ribs]))[:, 0].max()
        first, last = (max(round(top + mm / PIXEL_MM), 0) for mm in _CHEST_MM)
        hu = Volume(hu.array[first:last], hu.index_to_lps(np.array([first, 0, 0])), hu.spacing_mm)
        values = np.where(_body(hu.array), np.clip(hu.array, -1000, 1500), -1000).astype(np.float32)
        near_rib = np.zeros(values.shape, bool)
        for rib in ribs:
            near_rib[tube_voxels(hu, rib.points, _RIB_RADIUS_MM)[0]] = True
        layers = [
            np.minimum(values, _SOFT_TISSUE_HU) + 1000,
            np.maximum(values - _SOFT_TISSUE_HU, 0) * near_rib,
            np.maximum(values - _BONE_HU, 0) * ~near_rib,
        ]
        thick = round(SLAB_MM / PIXEL_MM)
        rows, depth, columns = values.shape
        depth -= depth % thick
        stored = np.stack(
            [
                np.rint(layer[::-1, :depth].reshape(rows, -1, thick, columns).mean(axis=2) / step).astype(np.uint8)
                for layer, step in zip(layers, HU_PER_STEP, strict=True)
            ]
        ).transpose(2, 0, 1, 3)
        middle = hu.index_to_lps((np.array([rows, depth, columns]) - 1) / 2)
        lines = {
            rib.label: (rib.points - middle)[:, [0, 2, 1]] * (1, -1, 1)
            for rib in ribs
            if rib.number and rib.head_in_view
        }
        return cls(np.ascontiguousarray(stored), lines)

    @cached_property
    def rib_sets(self) -> NDArray:
        """The ribs' layer split by the nearest centerline, indexed (set, slab, row, column)."""
        ribs = self.layers[:, 1]
        slab, row, column = voxels = np.array(np.nonzero(ribs))
        millimetres = (voxels.T - (np.array(ribs.shape) - 1) / 2) * VOXEL_MM
        owners = np.concatenate([np.full(len(line), set_of(label)) for label, line in self.lines.items()])
        nearest = KDTree(np.vstack(list(self.lines.values()))).query(millimetres[:, ::-1])[1]
        sets = np.zeros((RIB_SETS, *ribs.shape), ribs.dtype)
        sets[owners[nearest], slab, row, column] = ribs[slab, row, column]
        return sets

    def mirrored(self) -> Slabs:
        lines = {opposite_label(label): line * (-1, 1, 1) for label, line in self.lines.items()}
        return Slabs(self.layers[..., ::-1], lines)

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            lines = {label: line.astype(np.float32) for label, line in self.lines.items()}
            np.savez_compressed(draft, allow_pickle=False, layers=self.layers, **lines)

    @classmethod
    def load(cls, path: Path) -> Slabs:
        with np.load(path) as stored:
            return cls(stored["layers"], {label: stored[label] for label in stored.files if label != "layers"})


def set_of(label: str) -> int:
    return int(label[1:]) % RIB_SETS


def _body(hu: NDArray) -> NDArray:
    """The patient with the lungs and without the table, found on every second voxel."""
    pieces, _ = ndimage.label(ndimage.binary_opening(hu[::2, ::2, ::2] > -400, np.ones((1, 3, 3))))
    body = pieces == np.argmax(np.bincount(pieces.ravel())[1:]) + 1
    # Everything between the body's front and back, since a tight field leaves the lungs open to the side.
    body = ndimage.binary_dilation(filled_front_to_back(body))
    return body.repeat(2, 0).repeat(2, 1).repeat(2, 2)[: hu.shape[0], : hu.shape[1], : hu.shape[2]]
