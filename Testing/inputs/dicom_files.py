"""DICOM files made from real voxels, with the identifiers that a hospital's have."""

import copy

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import Dataset, encaps, uid
from pydicom.dataset import FileMetaDataset

from Testing.inputs.checks import index_to_lps, voxels

IDENTIFIERS = {
    "PatientName": "Quixote^Dulcinea",
    "PatientID": "MRN7741903",
    "PatientBirthDate": "19470229",
    "AccessionNumber": "ACC550912",
    "SeriesDescription": "Chest for Mrs Quixote",
    "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.77419031",
}
SECRETS = ("Quixote", "Dulcinea", "7741903", "19470229", "550912")


def dataset(sop_class, modality, pixels=None, **tags):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID, data.SOPInstanceUID, data.Modality = sop_class, uid.generate_uid(), modality
    if pixels is not None:
        data.set_pixel_data(pixels, "MONOCHROME2", pixels.itemsize * 8)
    data.update(IDENTIFIERS | tags)
    return data


def decimals(values):
    return [round(float(value), 6) for value in values]


def ct_slices(image, number=2, **tags):
    """One dataset a slice, stored unsigned with an intercept of -1024."""
    affine, series = index_to_lps(image), uid.generate_uid()
    common = {
        "SeriesInstanceUID": series,
        "SeriesNumber": number,
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ImageOrientationPatient": decimals((affine[:3, :2] / image.GetSpacing()[:2]).T.ravel()),
        "PixelSpacing": decimals(image.GetSpacing()[1::-1]),
        "SliceThickness": 7,
        "RescaleIntercept": -1024,
        "RescaleSlope": 1,
    }
    return [
        dataset(
            uid.CTImageStorage,
            "CT",
            (plane + 1024).astype(np.uint16),
            **common | {"InstanceNumber": k + 1, "ImagePositionPatient": decimals(affine[:3] @ [0, 0, k, 1])} | tags,
        )
        for k, plane in enumerate(voxels(image))
    ]


def set_pixels(data, pixels):
    data.set_pixel_data(pixels, "MONOCHROME2", pixels.itemsize * 8)


def another_instance(data, **tags):
    twin = copy.deepcopy(data)
    twin.update({"SOPInstanceUID": uid.generate_uid()} | tags)
    return twin


def write(datasets, folder, name="{:03}.dcm"):
    paths = [folder / name.format(index) for index in range(len(datasets))]
    for data, path in zip(datasets, paths, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        data.save_as(path, enforce_file_format=True)
    return folder


def _item(**tags):
    item = Dataset()
    item.update(tags)
    return [item]


def enhanced(slices):
    """The slices as one Enhanced CT file."""
    first = slices[0]
    data = dataset(uid.EnhancedCTImageStorage, "CT", np.stack([one.pixel_array for one in slices]), SeriesNumber=2)
    data.SharedFunctionalGroupsSequence = _item(
        PlaneOrientationSequence=_item(ImageOrientationPatient=first.ImageOrientationPatient),
        PixelMeasuresSequence=_item(PixelSpacing=first.PixelSpacing),
    )
    data.PerFrameFunctionalGroupsSequence = [
        _item(
            PlanePositionSequence=_item(ImagePositionPatient=one.ImagePositionPatient),
            PixelValueTransformationSequence=_item(
                RescaleSlope=one.RescaleSlope, RescaleIntercept=one.RescaleIntercept
            ),
        )[0]
        for one in slices
    ]
    return data


def compress(data, syntax, scratch):
    """In place and without loss."""
    if syntax == uid.RLELossless:
        data.compress(syntax)
        return
    planes = data.pixel_array.reshape(-1, data.Rows, data.Columns)
    data.PixelData = encaps.encapsulate([_encode(plane, syntax, scratch / "frame.dcm") for plane in planes])
    data["PixelData"].VR = "OB"
    data.file_meta.TransferSyntaxUID = syntax


def _encode(plane, syntax, path):
    if syntax == uid.JPEGLSLossless:
        import jpeg_ls

        return bytes(jpeg_ls.encode_array(plane.view(np.uint16)))
    compressor = {uid.JPEGLosslessSV1: "JPEG", uid.JPEG2000Lossless: "JPEG2000"}[syntax]
    sitk.WriteImage(sitk.GetImageFromArray(plane), path, useCompression=True, compressor=compressor)
    written = pydicom.dcmread(path)
    assert written.file_meta.TransferSyntaxUID == syntax
    return next(encaps.generate_frames(written.PixelData, number_of_frames=1))


def radiograph(pixels, **tags):
    return dataset(uid.DigitalXRayImageStorageForPresentation, "DX", pixels, **tags)


def dicom(folder, pixels, **tags):
    return write([radiograph(np.ascontiguousarray(pixels), **tags)], folder) / "000.dcm"
