"""Centerlines from rib masks."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from riblabel import curves
from riblabel.ct.volume import Volume

SHORTEST_PIECE_VOXELS = 30
SECTION_MM = 4.0


def mask_centerlines(masks: Volume) -> dict[int, list[NDArray]]:
    """For each mask value, the centerline of each connected piece, in LPS and in no set direction."""
    lines: dict[int, list[NDArray]] = {}
    for value, box in enumerate(ndimage.find_objects(masks.array), start=1):
        if box is None:
            continue
        pieces, count = ndimage.label(masks.array[box] == value, np.ones((3, 3, 3)))
        corner = [axis.start for axis in box]
        for piece in range(1, count + 1):
            voxels = np.argwhere(pieces == piece)
            if len(voxels) >= SHORTEST_PIECE_VOXELS:
                lines.setdefault(value, []).append(_centerline(masks.index_to_lps(voxels + corner), masks.spacing_mm))
    return lines


def _centerline(voxels: NDArray, spacing_mm: float) -> NDArray:
    """The centres of the piece's cross-sections, ordered by the way through it from end to end."""
    tree = KDTree(voxels)
    graph = tree.sparse_distance_matrix(tree, 2.3 * spacing_mm).tocsr()
    from_start = csgraph.dijkstra(graph, indices=csgraph.dijkstra(graph, indices=0).argmax())
    along = (from_start - csgraph.dijkstra(graph, indices=from_start.argmax())) / 2
    count = max(round(np.ptp(along) / SECTION_MM), 2)
    section = np.minimum((along - along.min()) / np.ptp(along) * count, count - 1).astype(int)
    centres = np.array([voxels[section == index].mean(axis=0) for index in np.unique(section)])
    if len(centres) > 5:
        # The farthest voxel is a corner, so the last sections are lopsided: go straight on instead.
        centres[0], centres[-1] = 2 * centres[1] - centres[2], 2 * centres[-2] - centres[-3]
    return curves.resample(curves.smooth(curves.resample(centres), 4))
