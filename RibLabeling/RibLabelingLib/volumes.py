"""Volume nodes as the core library sees them.

Results are kept in the volume's own LPS space, as its file has it, and are shown under the volume's transform.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike, NDArray
from slicer.i18n import tr as _

from riblabel import InputError
from riblabel.grid import voxel_axes
from riblabel.ribs import Geometry
from RibLabelingLib.voxels import Voxels

STATED_ORIENTATION = "RibLabeling.StatedOrientation"
FLIP = np.array([-1.0, -1.0, 1.0])
"""Turns RAS into LPS and back."""


def geometry_of(volume: Any) -> Geometry:
    matrix = vtk.vtkMatrix4x4()
    volume.GetIJKToRASDirectionMatrix(matrix)
    direction = slicer.util.arrayFromVTKMatrix(matrix)[:3, :3] * FLIP[:, None]
    return Geometry(
        size=tuple(volume.GetImageData().GetDimensions()),
        spacing=tuple(volume.GetSpacing()),
        origin=tuple((FLIP * volume.GetOrigin() + 0.0).tolist()),
        direction=tuple((direction + 0.0).ravel().tolist()),
    )


def voxels_of(volume: Any) -> Voxels:
    """A view of the node's memory, not a copy."""
    return Voxels(slicer.util.arrayFromVolume(volume), geometry_of(volume), stated_orientation(volume))


def stated_orientation(volume: Any) -> str | None:
    """The volume's orientation code, if a user has vouched for it and the volume has not been turned since."""
    from riblabel.io.placement import orientation_code

    stated = volume.GetAttribute(STATED_ORIENTATION)
    return stated if stated and stated == orientation_code(voxel_axes(geometry_of(volume))) else None


def source_file(volume: Any) -> str:
    """The file that the volume was read from, or the first of them; empty if there is none."""
    storage = volume.GetStorageNode()
    return (storage.GetFileName() or "") if storage else ""


def content_key(volume: Any) -> object:
    """Changes whenever the voxels or their positions do."""
    return (
        volume.GetID(),
        volume.GetImageData().GetMTime(),
        geometry_of(volume),
        volume.GetAttribute(STATED_ORIENTATION),
    )


def add_volume(image: Any, name: str) -> Any:
    """A new node for a 3D SimpleITK image."""
    import SimpleITK as sitk

    index_to_ras = np.eye(4)
    index_to_ras[:3, :3] = FLIP[:, None] * np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    index_to_ras[:3, 3] = FLIP * image.GetOrigin()
    return slicer.util.addVolumeFromArray(sitk.GetArrayViewFromImage(image), index_to_ras, name)


def is_present(node: Any) -> bool:
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def is_warped(volume: Any) -> bool:
    transform = volume.GetParentTransformNode()
    return transform is not None and not transform.IsTransformToWorldLinear()


def is_mirrored(volume: Any) -> bool:
    return bool(np.linalg.det(lps_to_world(volume, np.eye(3)) - lps_to_world(volume, np.zeros((1, 3)))) <= 0)


def check_usable(volume: Any) -> None:
    """Refuse a volume whose own space is not the patient's shape, or whose sides are not the ones displayed."""
    if not is_present(volume) or volume.GetImageData() is None:
        raise InputError(_("No image is chosen; load one and choose it at the top of the panel."))
    if is_warped(volume):
        raise InputError(
            _("The volume is under a non-linear transform; harden or remove it in the Data module, then try again.")
        )
    if is_mirrored(volume):
        raise InputError(
            _("The volume's transform mirrors it, which swaps left and right; harden or remove it in the Data module.")
        )


def check_oriented(volume: Any) -> None:
    """Slicer makes up an orientation for a file that has none, and with it the patient's left and right."""
    from riblabel.io.scan import orientation_doubt

    if source_file(volume) and not stated_orientation(volume) and (doubt := orientation_doubt(source_file(volume))):
        remedy = _("load the original DICOM series, or state the orientation in the panel's Advanced section")
        raise InputError(_("{doubt}, so left and right cannot be known; {remedy}.").format(doubt=doubt, remedy=remedy))


def lps_to_world(volume: Any, points: ArrayLike) -> NDArray:
    """Points (n, 3) of the volume's own space to where they are displayed, in RAS."""
    return _transformed(volume.GetParentTransformNode(), None, FLIP * np.asarray(points))


def world_to_lps(volume: Any, points: ArrayLike) -> NDArray:
    return FLIP * _transformed(None, volume.GetParentTransformNode(), np.asarray(points))


def _transformed(source: Any, target: Any, points: NDArray) -> NDArray:
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, transform)
    return np.array([transform.TransformPoint(point) for point in points.tolist()]).reshape(-1, 3)
