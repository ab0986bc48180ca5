"""The stored values of a DICOM file's frames, before any rescaling or inversion."""

from __future__ import annotations

from collections.abc import Iterator

import pydicom
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom import Dataset, encaps, uid
from pydicom.dataset import FileMetaDataset
from pydicom.tag import Tag

from riblabel.errors import InputError
from riblabel.io import limits, refusals
from riblabel.io.dicom.files import File
from riblabel.io.itk_paths import private_folder

_PIXEL_FORMAT = (
    "Rows",
    "Columns",
    "SamplesPerPixel",
    "PlanarConfiguration",
    "BitsAllocated",
    "BitsStored",
    "HighBit",
    "PixelRepresentation",
)
_PIXEL_TAGS = [
    Tag(keyword)
    for keyword in (*_PIXEL_FORMAT, "PhotometricInterpretation", "NumberOfFrames", "PixelPaddingValue", "PixelData")
]
_COMPRESSIONS = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes, uid.RLELossless)


def frame_count(header: Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


def check_claim(file: File, header: Dataset) -> None:
    """Refuse a header that claims too many pixels, or more than its file can hold."""
    size = (header.Columns, header.Rows, frame_count(header))
    limits.check_pixel_count(size[:2])
    limits.check_voxel_count(size)
    syntax = header.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian
    if syntax not in (*uid.UncompressedTransferSyntaxes, *_COMPRESSIONS):
        raise InputError(f"{file} uses a compression that cannot be decoded; export it uncompressed.")
    plain = syntax not in _COMPRESSIONS and not syntax.is_deflated
    least = size[2] * (size[0] * size[1] * header.BitsAllocated // 8 if plain else 8)
    if file.length < least or size[2] > limits.MAX_FILES:
        raise refusals.damaged(file)


def read_dataset(file: File, *, pixels_only: bool = False) -> Dataset:
    with file.open() as stream:
        dataset = pydicom.dcmread(stream, force=True, specific_tags=_PIXEL_TAGS if pixels_only else None)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    check_claim(file, dataset)
    return dataset


def stored_frames(dataset: Dataset) -> Iterator[NDArray]:
    """Each frame as (rows, columns), or with RGB on a last axis."""
    if not dataset.file_meta.TransferSyntaxUID.is_compressed:
        yield from pydicom.pixels.iter_pixels(dataset)
        return
    for frame in encaps.generate_frames(dataset.PixelData, number_of_frames=frame_count(dataset)):
        yield _decompress(dataset, frame)


def _decompress(dataset: Dataset, frame: bytes) -> NDArray:
    """SimpleITK has the decoders that pydicom lacks, but reads only files and applies the header as it sees fit.

    So it is given the one frame in a private file that states the pixel format and nothing else.
    """
    bare = Dataset()
    bare.file_meta = FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = dataset.file_meta.TransferSyntaxUID
    bare.SOPClassUID, bare.SOPInstanceUID = uid.SecondaryCaptureImageStorage, "2.25.1"
    for keyword in _PIXEL_FORMAT:
        if keyword in dataset:
            bare.add(dataset[keyword])
    colour = dataset.get("SamplesPerPixel", 1) > 1
    bare.PhotometricInterpretation = dataset.PhotometricInterpretation if colour else "MONOCHROME2"
    bare.add_new("PixelData", "OB", encaps.encapsulate([frame]))
    with private_folder() as folder:
        path = folder / "frame.dcm"
        bare.save_as(path, enforce_file_format=True)
        values: NDArray = sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))[0]
    return values
