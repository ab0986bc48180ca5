"""Reading a DICOM radiograph."""

from __future__ import annotations

import shutil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_presentation_lut, apply_voi

from riblabel.errors import InputError
from riblabel.io import refusals
from riblabel.io.dicom import files, pixels
from riblabel.io.dicom.files import File
from riblabel.io.dicom.slices import numbers, words
from riblabel.io.flat_image import StoredRadiograph, file_geometry
from riblabel.io.itk_paths import private_folder
from riblabel.ribs import Geometry

_SPACING_TAGS = ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing")


def read_projection(path: Path) -> StoredRadiograph:
    """The radiograph in this file, or the only frontal one in this folder or zip."""
    with files.opened(path) as found:
        file, header = _choose(path, found)
        if pixels.frame_count(header) > 1:
            raise InputError(f"{file} holds {pixels.frame_count(header)} frames, not one radiograph; export one frame.")
        dataset = pixels.read_dataset(file)
        values, inverted = _presented(next(pixels.stored_frames(dataset)), dataset)
        stored = StoredRadiograph(values, _geometry(file, values.shape), "DICOM radiograph", inverted)
        view = words(dataset.get("ViewPosition"))[0]
        stored.apply_dicom_view(words(dataset.get("PatientOrientation")), view)
        stored.source += f" ({view})" * (view in ("PA", "AP"))
        stored.spacings = [pair[::-1] for tag in _SPACING_TAGS if (pair := numbers(dataset.get(tag), 2)) is not None]
        if (aspect := numbers(dataset.get("PixelAspectRatio"), 2)) is not None and aspect.min() > 0:
            stored.aspect = float(aspect[0] / aspect[1])
    return stored


def _choose(path: Path, found: list[File]) -> tuple[File, Dataset]:
    radiographs, modalities = [], set()
    for file in found:
        if (header := file.header()) is not None:
            modalities.add(files.modality(header))
            radiographs += [(file, header)] * files.is_radiograph(header)
    if "CT" in modalities and not modalities & set(files.RADIOGRAPH_MODALITIES):
        raise refusals.not_a_radiograph()
    if not radiographs and (other := sorted(modalities & refusals.NOT_X_RAY)):
        raise refusals.other_modality(other[0])
    if not radiographs:
        raise InputError(f"{path} holds no DICOM radiograph (CR or DX), or is truncated; give the image file itself.")
    frontal = [pair for pair in radiographs if words(pair[1].get("ViewPosition"))[0] in ("PA", "AP")]
    unknown = [pair for pair in radiographs if not pair[1].get("ViewPosition")]
    if len(radiographs) > 1 and (len(frontal) != 1 or unknown):
        raise InputError(f"{path} holds {len(radiographs)} radiographs; give one file, or use `riblabel batch`.")
    return (frontal or radiographs)[0]


def _presented(values: NDArray, dataset: Dataset) -> tuple[NDArray, bool]:
    """The values after the header's look-up tables, and whether high ones are shown dark.

    The display window is left out: it changes no order of values, and could clip ribs.
    """
    photometric = words(dataset.get("PhotometricInterpretation"))[0]
    if photometric == "PALETTE COLOR":
        return apply_color_lut(values, dataset), False
    if values.ndim == 3:
        return values, False
    if dataset.get("ModalityLUTSequence"):
        values = apply_modality_lut(values, dataset)
    elif (slope := numbers(dataset.get("RescaleSlope"), 1)) is not None and slope[0]:
        values = values * np.float32(slope[0]) + np.float32(dataset.get("RescaleIntercept") or 0)
    if dataset.get("VOILUTSequence"):
        values = apply_voi(np.rint(values).astype(np.int32), dataset)
    if dataset.get("PresentationLUTSequence"):
        return apply_presentation_lut(values, dataset), False
    # DX files state MONOCHROME1 and INVERSE together, and mean one inversion.
    return values, photometric == "MONOCHROME1" or words(dataset.get("PresentationLUTShape"))[0] == "INVERSE"


def _geometry(file: File, shape: tuple[int, ...]) -> Geometry:
    if file.member is None:
        return file_geometry(file.path, "GDCMImageIO", shape)
    with private_folder() as folder:
        copy = folder / "image.dcm"
        with file.open() as source, copy.open("wb") as target:
            shutil.copyfileobj(source, target)
        return file_geometry(copy, "GDCMImageIO", shape)
