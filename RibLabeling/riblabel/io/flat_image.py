"""A radiograph as its file stores it, and the readers for pictures and for images in memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from PIL import ExifTags, Image

from riblabel.errors import InputError
from riblabel.io import limits, refusals
from riblabel.io.itk_paths import itk_name
from riblabel.io.itk_volume import metadata
from riblabel.ribs import Geometry

CONVENTIONAL = "LF"
# Where the column and the row index run, for each EXIF orientation of a picture that is shown conventionally.
_EXIF_DIRECTIONS = {1: "LF", 2: "RF", 3: "RH", 4: "LH", 5: "FL", 6: "FR", 7: "HR", 8: "HL"}
_LATERAL_VIEWS = ("LL", "RL", "LAT", "LATERAL", "LLAT", "RLAT")
_SIDE_ON = ("AF", "PF", "AH", "PH", "FA", "FP", "HA", "HP")
_PICTURE_READERS = {"PNG": "PNGImageIO", "JPEG": "JPEGImageIO", "TIFF": "TIFFImageIO", "BMP": "BMPImageIO"}
_WHITE_IS_ZERO = 0


@dataclass(eq=False)
class StoredRadiograph:
    values: NDArray
    """(rows, columns), with channels on a last axis if there are several."""
    geometry: Geometry
    source: str
    inverted: bool = False
    """Bone is dark."""
    directions: str = CONVENTIONAL
    """The patient's directions (L, R, H, F) in which the column and the row index increase."""
    oriented: bool = False
    """The directions come from a DICOM header."""
    spacings: list[NDArray] = field(default_factory=list)
    """Each pixel size that the header gives, as (between columns, between rows), the most trusted first."""
    aspect: float = 1.0
    """A pixel's height over its width, for when no spacing is plausible."""

    def apply_dicom_view(self, patient_orientation: tuple[str, ...], view: str) -> None:
        directions = "".join(word[:1] for word in patient_orientation)
        if view in _LATERAL_VIEWS or (view not in ("PA", "AP") and directions in _SIDE_ON):
            raise InputError("The header says that this is a lateral view; give the frontal (PA or AP) radiograph.")
        if directions in _EXIF_DIRECTIONS.values():
            self.directions, self.oriented = directions, True


def show(values: NDArray, directions: str) -> NDArray:
    """A view of the stored pixels in which columns run to the patient's left and rows to the feet."""
    turned = values.swapaxes(0, 1) if directions[0] in "HF" else values
    return turned[:: -1 if "H" in directions else 1, :: -1 if "R" in directions else 1]


def _as_one_slice(image: sitk.Image | sitk.ImageFileReader) -> Geometry:
    """The grid as one slice of a volume, which is how Slicer holds it."""
    axes = min(image.GetDimension(), 3)
    direction = np.eye(3)
    direction[:axes, :axes] = np.reshape(image.GetDirection(), (image.GetDimension(), -1))[:axes, :axes]
    return Geometry(
        (*image.GetSize()[:2], 1),
        (*image.GetSpacing(), 1.0)[:3],
        (*image.GetOrigin(), 0.0)[:3],
        tuple(direction.ravel().tolist()),
    )


def file_geometry(path: Path, reader_name: str, shape: tuple[int, ...]) -> Geometry:
    """The geometry that ITK, and so Slicer, gives the file; pixels of 1 mm where ITK cannot read it."""
    reader = sitk.ImageFileReader()
    reader.SetImageIO(reader_name)
    shown = sitk.ProcessObject.GetGlobalWarningDisplay()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    try:
        with itk_name(path) as name:
            reader.SetFileName(name)
            reader.ReadImageInformation()
    except RuntimeError:
        return _as_one_slice(sitk.Image([shape[1], shape[0]], sitk.sitkUInt8))
    finally:
        sitk.ProcessObject.SetGlobalWarningDisplay(shown)
    return _as_one_slice(reader)


def read_picture(path: Path) -> StoredRadiograph:
    # Given a path, Pillow maps the file into memory and then scrambles a TIFF that is stored turned.
    with path.open("rb") as file:
        try:
            picture = Image.open(file, formats=list(_PICTURE_READERS))
        except Image.DecompressionBombError:
            raise InputError(
                f"The header claims more than the limit of {limits.MAX_PIXELS:,} pixels; scale the image down."
            ) from None
        limits.check_pixel_count(picture.size)
        kind = "JPEG" if picture.format == "MPO" else str(picture.format)
        if kind == "TIFF" and getattr(picture, "n_frames", 1) > 2:
            raise InputError(f"{path} holds a stack of pages, not one radiograph; save the one page by itself.")
        tags = picture.getexif()
        directions = _EXIF_DIRECTIONS.get(tags.get(ExifTags.Base.Orientation, 1), CONVENTIONAL)
        # Pillow applies this tag to 8-bit TIFF files only.
        inverted = kind == "TIFF" and tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
        inverted = inverted and picture.mode not in ("1", "L")
        grey = picture.mode in ("L", "I", "F") or picture.mode.startswith("I;")
        values = np.asarray(picture if grey else picture.convert("RGBA"))
    if kind == "TIFF":
        # Pillow turns a TIFF upright as it loads it, and the result's points belong on the stored grid.
        values = show(values, {"FR": "HL", "HL": "FR"}.get(directions, directions))
    geometry = file_geometry(path, _PICTURE_READERS[kind], values.shape)
    return StoredRadiograph(values, geometry, f"{kind} picture", inverted, directions)


def check_flat(size: list[int] | tuple[int, ...]) -> None:
    if sum(n > 1 for n in size) > 2:
        raise refusals.not_a_radiograph()
    limits.check_pixel_count(size)
    if len(size) < 2 or min(size[:2]) < 2:
        raise InputError(f"An image of {limits.dimensions(size)} pixels is no radiograph; give columns and rows first.")


def from_image(image: sitk.Image, source: str) -> StoredRadiograph:
    """ITK has inverted MONOCHROME1 and applied the rescale already; the other DICOM tags are heeded if present."""
    modality = metadata(image, "0008|0060")
    if modality in refusals.NOT_X_RAY:
        raise refusals.other_modality(modality)
    if modality == "CT":
        raise refusals.not_a_radiograph()
    check_flat(image.GetSize())
    channels = image.GetNumberOfComponentsPerPixel()
    shape = image.GetSize()[1::-1] + (channels,) * (channels > 1)
    stored = StoredRadiograph(sitk.GetArrayFromImage(image).reshape(shape), _as_one_slice(image), source)
    stored.inverted = metadata(image, "2050|0020") == "INVERSE" and metadata(image, "0028|0004") != "MONOCHROME1"
    # A spacing of exactly 1 is what ITK gives an image that has none.
    if image.GetSpacing()[:2] != (1, 1):
        stored.spacings.append(np.array(image.GetSpacing()[:2]))
    stored.apply_dicom_view(tuple(metadata(image, "0020|0020").split("\\")), metadata(image, "0018|5101"))
    return stored
