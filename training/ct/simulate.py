"""A CT simulated from a label map of the anatomy."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from riblabel.ct.tubes import tube_voxels
from riblabel.ct.volume import AIR_HU, Volume
from riblabel.ribs import RibSet
from training.ct import anatomy as labels

NECK_MM = 45


def simulate_ct(anatomy: Volume, ribs: RibSet, rng: np.random.Generator) -> Volume:
    """Random tissue values in a body drawn round the organs; bones with cortex and marrow."""
    structures = anatomy.array.copy()
    for rib in ribs:
        # The masks lack the rib's head and neck.
        voxels, distance, along = tube_voxels(anatomy, rib.points[:NECK_MM], 6.0)
        inside = distance < rng.uniform(3.6, 4.8) + np.exp(-along / 6)
        inside &= ~np.isin(structures[voxels], labels.VERTEBRAE)
        structures[tuple(axis[inside] for axis in voxels)] = labels.RIBS[0]
    tissue = rng.uniform(20, 110, structures.max() + 128)
    tissue[[*labels.LUNGS, labels.TRACHEA]] = rng.uniform(-900, -700)
    tissue[labels.VESSELS] = rng.choice([45, rng.uniform(100, 400)])
    tissue[labels.BOWEL] = rng.choice([-800, 20, 20, 300], len(labels.BOWEL))
    tissue[labels.CARTILAGE] = rng.uniform(60, 160)
    hu = np.where(structures > 0, tissue[structures].astype(np.float32), _body(structures, rng))

    texture = smooth_noise(structures.shape, 4, rng)
    hu[(structures == labels.CARTILAGE) & (texture > rng.uniform(0.3, 2))] = rng.uniform(250, 700)
    bone = np.isin(structures, labels.VERTEBRAE + labels.OTHER_BONES + labels.RIBS)
    marrow = ndimage.binary_erosion(bone)
    cortex = bone & ~marrow
    hu[cortex] = rng.uniform(350, 850) * (1 + 0.25 * texture[cortex])
    hu[marrow] = rng.uniform(80, 280) + 40 * texture[marrow]
    return Volume(ndimage.gaussian_filter(hu, 0.55).astype(np.int16), anatomy.origin, anatomy.spacing_mm)


def smooth_noise(shape: tuple[int, ...], grain_voxels: int, rng: np.random.Generator) -> NDArray:
    noise = rng.standard_normal([n // grain_voxels + 1 for n in shape], dtype=np.float32)
    return 1.6 * ndimage.uniform_filter(_enlarged(noise, grain_voxels, shape), grain_voxels)


def _body(structures: NDArray, rng: np.random.Generator) -> NDArray:
    """Muscle near the labelled structures, then fat, then air."""
    step = 3
    depth = ndimage.distance_transform_edt(structures[::step, ::step, ::step] == 0).astype(np.float32)
    depth = ndimage.uniform_filter(_enlarged(ndimage.gaussian_filter(depth, 1.5), step, structures.shape), step)
    muscle = depth + 1.2 * smooth_noise(structures.shape, 8, rng) < rng.uniform(1.5, 3)
    return np.where(depth > rng.uniform(4.5, 8), AIR_HU, np.where(muscle, 45, -100)).astype(np.float32)


def _enlarged(array: NDArray, factor: int, shape: tuple[int, ...]) -> NDArray:
    return array[np.ix_(*(np.arange(n) // factor for n in shape))]
