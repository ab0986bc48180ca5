"""From a header's voxel axes to an image with orthonormal directions in the patient's space."""

from __future__ import annotations

import itertools

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray

from riblabel.errors import InputError
from riblabel.io import limits
from riblabel.io.hounsfield import LOWEST_HU
from riblabel.io.voxels import StoredScan

SPACING_RANGE_MM = (0.05, 10.5)
MAX_EXTENT_MM = (1200, 1200, 3000)
MIN_WIDTH_MM = 40
_NEGLIGIBLE_MM = 0.25
_LETTERS = (("R", "L"), ("A", "P"), ("I", "S"))


def parse_orientation(code: str) -> NDArray:
    """The direction matrix of a code such as ``LPS``, which names the direction in which each voxel axis runs."""
    letters = code.strip().upper()
    matrix = np.array([[(letter == up) - (letter == down) for letter in letters] for down, up in _LETTERS], float)
    if matrix.shape != (3, 3) or not np.abs(matrix).any(axis=1).all():
        raise InputError(
            f"{code!r} is not an orientation; give three letters, one each of L/R, P/A and S/I, such as LPS."
        )
    return matrix


def nearest_axes(axes: NDArray) -> NDArray:
    """The direction matrix without any obliquity that is closest to these voxel axes."""
    unit = axes / np.linalg.norm(axes, axis=0)
    rows = max(itertools.permutations(range(3)), key=lambda rows: np.abs(unit[rows, range(3)]).sum())
    nearest = np.zeros((3, 3))
    nearest[rows, range(3)] = np.where(unit[rows, range(3)] < 0, -1, 1)
    return nearest


def orientation_code(axes: NDArray) -> str:
    return "".join(_LETTERS[np.abs(axis).argmax()][int(axis.sum() > 0)] for axis in nearest_axes(axes).T)


def checked_axes(scan: StoredScan, orientation: str | None) -> NDArray:
    """The scan's voxel axes, turned to the stated orientation if there is one. Adds to the scan's warnings."""
    spacing = np.linalg.norm(scan.axes, axis=0)
    _check_spacing(spacing, scan.image.GetSize())
    axes, doubt = scan.axes, scan.unoriented
    if abs(np.linalg.det(axes / spacing)) < 0.5 or not np.isfinite(scan.origin).all():
        axes, doubt = np.diag(spacing), doubt or "The header's position or voxel axes are not valid"
        scan.origin = np.zeros(3)
    unplaced = not scan.origin.any() and np.allclose(axes, np.diag(np.diag(axes)))
    if unplaced and np.allclose(spacing, 1):
        doubt = doubt or "The image has only default geometry (1 mm voxels at the origin, no real orientation)"
    if orientation is not None:
        stated = parse_orientation(orientation)
        scan.warnings.append(f"Left and right rest on the stated orientation, {orientation_code(stated)}.")
        return stated @ nearest_axes(axes).T @ axes
    if doubt:
        raise InputError(
            f"{doubt}, so left and right cannot be known; "
            "give the original DICOM series, or state the orientation with --orientation."
        )
    if unplaced:
        scan.warnings.append(
            "The image lies at the origin, as one rebuilt from a bare array does; "
            "check that its left and right are the patient's."
        )
    return axes


def _check_spacing(spacing: NDArray, size: tuple[int, ...]) -> None:
    extent = np.sort(spacing * size)
    low, high = SPACING_RANGE_MM
    plausible = (spacing >= low).all() and (spacing <= high).all() and (extent <= MAX_EXTENT_MM).all()
    if not plausible or extent[1] < MIN_WIDTH_MM:
        raise InputError(
            f"A voxel spacing of {limits.dimensions(spacing.tolist())} mm, which makes the scan "
            f"{limits.dimensions((spacing * size).tolist())} mm, is not that of a chest CT; "
            "correct the spacing in the header, or give the original DICOM series."
        )


def placed(image: sitk.Image, axes: NDArray, origin: NDArray) -> sitk.Image:
    """The image with its geometry set. Sheared axes, as from a tilted gantry, are resampled to square ones."""
    last = np.array(image.GetSize()) - 1
    corners = np.array(list(itertools.product(*[(0, n) for n in last]))).T
    # Gram-Schmidt keeps the slices' plane, so each slice only slides within itself.
    direction, triangle = np.linalg.qr(axes)
    spacing = np.abs(np.diag(triangle))
    direction = direction * np.sign(np.diag(triangle))
    if np.abs((axes - direction * spacing) @ corners).max() <= _NEGLIGIBLE_MM:
        return _with_geometry(image, direction, spacing, origin)
    lengths = np.linalg.norm(axes, axis=0)
    reach = np.round(direction.T @ axes @ corners / spacing[:, None])
    first, size = reach.min(axis=1), np.ptp(reach, axis=1).astype(int) + 1
    limits.check_voxel_count(size.tolist())
    return sitk.Resample(
        _with_geometry(image, axes / lengths, lengths, origin),
        size=size.tolist(),
        outputOrigin=(origin + direction @ (first * spacing)).tolist(),
        outputSpacing=spacing.tolist(),
        outputDirection=direction.ravel().tolist(),
        defaultPixelValue=LOWEST_HU,
    )


def _with_geometry(image: sitk.Image, direction: NDArray, spacing: NDArray, origin: NDArray) -> sitk.Image:
    image.SetSpacing(spacing.tolist())
    image.SetOrigin(origin.tolist())
    image.SetDirection((direction + 0.0).ravel().tolist())
    return image
