import numpy as np
import pytest
import slicer
import vtk
from pydicom import uid

from riblabel.io.radiograph import read_radiograph
from Testing.inputs.dicom_files import dicom


@pytest.mark.parametrize(
    "tags",
    [
        {"ImagerPixelSpacing": [1.5, 1.6]},
        {"ImagerPixelSpacing": [1.6, 1.6], "PixelSpacing": [1.5, 1.5]},
        {"PixelSpacing": [1.5, 1.5]},
        {"PixelSpacing": [0, 0]},
        {"ImagePositionPatient": [10, 20, 30], "ImageOrientationPatient": [1, 0, 0, 0, 0, -1]},
    ],
    ids=" and ".join,
)
@pytest.mark.parametrize("sop_class", ["ComputedRadiography", "SecondaryCapture", "DigitalXRay"])
def test_the_geometry_is_the_one_that_slicer_gives_the_file(sop_class, tags, the_picture, tmp_path):
    name = f"{sop_class}ImageStorage" + "ForPresentation" * (sop_class == "DigitalXRay")
    path = dicom(tmp_path, the_picture, SOPClassUID=getattr(uid, name), **tags)
    scene, storage = slicer.vtkMRMLScene(), slicer.vtkMRMLVolumeArchetypeStorageNode()
    volume = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    scene.AddNode(storage)
    storage.SetFileName(str(path))
    storage.SetSingleFile(True)
    assert storage.ReadData(volume)
    volume.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
    geometry = read_radiograph(path).geometry
    for pixel in ([0, 0, 0], [200, 100, 0]):
        ours = np.reshape(geometry.direction, (3, 3)) * geometry.spacing @ pixel + geometry.origin
        assert np.allclose(ours * [-1, -1, 1], matrix.MultiplyPoint([*pixel, 1])[:3], atol=1e-3)
