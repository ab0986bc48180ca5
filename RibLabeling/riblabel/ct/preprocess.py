"""Resampling a scan of any orientation to the network's grid."""

from __future__ import annotations

import itertools

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from riblabel.ct.volume import AIR_HU, SPACING_MM, Volume


def resample(
    image: sitk.Image,
    *,
    labels: bool = False,
    within: tuple[NDArray, NDArray] | None = None,
    magnification: float = 1.0,
) -> Volume:
    """The image on an isotropic LPS grid that covers it, or its part within a box: int16 HU, or labels as they are."""
    corners = np.array(
        [
            image.TransformContinuousIndexToPhysicalPoint(corner)
            for corner in itertools.product(*[(-0.5, n - 0.5) for n in image.GetSize()])
        ]
    )
    corners = corners.clip(*within) if within else corners
    low, high, spacing = corners.min(axis=0), corners.max(axis=0), SPACING_MM / magnification
    size = np.maximum(np.floor((high - low) / spacing + 1e-3), 1).astype(int)
    # Centred on the scan, so that a mirrored or permuted copy is sampled at the same places.
    origin = (low + high - (size - 1) * spacing) / 2
    resampled = sitk.Resample(
        image,
        size=size.tolist(),
        interpolator=sitk.sitkNearestNeighbor if labels else sitk.sitkLinear,
        outputOrigin=origin.tolist(),
        outputSpacing=[spacing] * 3,
        outputDirection=np.eye(3).ravel().tolist(),
        defaultPixelValue=0 if labels else AIR_HU,
        outputPixelType=sitk.sitkInt16,
    )
    return Volume(sitk.GetArrayFromImage(resampled), origin * magnification, SPACING_MM, magnification)


def as_image(volume: Volume) -> sitk.Image:
    image = sitk.GetImageFromArray(volume.array)
    image.SetOrigin(volume.origin.tolist())
    image.SetSpacing([volume.spacing_mm] * 3)
    return image
