"""What a scanner and its protocol do to the image: contrast, slice thickness, noise, field of view."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from riblabel.ct.volume import AIR_HU, Volume

SOFT_TISSUE_HU = 70


def scale_bone(hu: NDArray, gain: float | NDArray) -> NDArray:
    """Below 1, osteoporosis; above, a low tube voltage or dense bone. The gain may differ from voxel to voxel."""
    bone = hu > SOFT_TISSUE_HU
    hu[bone] = SOFT_TISSUE_HU + np.broadcast_to(np.float32(gain), hu.shape)[bone] * (hu[bone] - SOFT_TISSUE_HU)
    return hu


def thick_slices(hu: NDArray, thickness_voxels: float, phase: float = 0.0) -> NDArray:
    """As if acquired in thick slices and interpolated back."""
    z = np.arange(len(hu))
    centres = np.arange(phase - 1, len(hu) / thickness_voxels + 1) * thickness_voxels
    profile = np.clip(thickness_voxels / 2 + 0.5 - np.abs(z - centres.clip(0, z[-1])[:, None]), 0, 1)
    back = np.clip(1 - np.abs(z[:, None] - centres) / thickness_voxels, 0, 1)
    slices = (profile / profile.sum(axis=1, keepdims=True)).astype(np.float32) @ hu.reshape(len(hu), -1)
    return (back.astype(np.float32) @ slices).reshape(hu.shape)


def sharpen(hu: NDArray, amount: float) -> NDArray:
    """A sharper reconstruction kernel or, below 0, a softer one."""
    result = hu.copy()
    around = hu[:, :-2, 1:-1] + hu[:, 2:, 1:-1] + hu[:, 1:-1, :-2] + hu[:, 1:-1, 2:]
    result[:, 1:-1, 1:-1] += np.float32(amount) * (hu[:, 1:-1, 1:-1] - around / 4)
    return result


def add_noise(hu: NDArray, sigma_hu: float, rng: np.random.Generator) -> NDArray:
    """Each slice gets a different window on one plane of noise, which is far quicker than fresh noise."""
    rows, columns = hu.shape[1:]
    plane = rng.standard_normal((rows + 256, columns + 256), dtype=np.float32) * np.float32(sigma_hu)
    return hu + np.stack([plane[y : y + rows, x : x + columns] for y, x in rng.integers(0, 256, (len(hu), 2))])


def narrow_field(hu: Volume, centre: NDArray, radius_mm: float) -> None:
    """Air outside a reconstruction circle."""
    plane = hu.positions((slice(0, 1), *(slice(0, n) for n in hu.array.shape[1:])))[0]
    hu.array[:, np.linalg.norm(plane[..., :2] - centre[:2], axis=-1) > radius_mm] = AIR_HU
