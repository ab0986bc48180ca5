"""What the header says about each slice of a CT, in single-frame and enhanced multi-frame files alike."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.tag import Tag

from riblabel.io.dicom import pixels
from riblabel.io.dicom.files import File

_PHASE_TAGS = (
    "TemporalPositionIdentifier",
    "TemporalPositionIndex",
    "NominalPercentageOfCardiacPhase",
    "StackID",
    "AcquisitionNumber",
    "ConvolutionKernel",
)
_FUNCTIONAL_GROUPS = (
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "FrameContentSequence",
    "CardiacSynchronizationSequence",
    "CTReconstructionSequence",
)
# pydicom takes longer to look a keyword up than to parse its value.
_tag = cache(Tag)


@dataclass(frozen=True, eq=False)
class Slice:
    file: File
    frame: int
    uid: str
    study: tuple[str, str]
    """Tells studies and patients apart; never shown."""
    series_uid: str
    series_number: int
    instance: int
    image_type: tuple[str, ...]
    size: tuple[int, int]
    """Columns, rows."""
    spacing: NDArray | None
    """Between columns, between rows."""
    cosines: NDArray | None
    """2 x 3: the directions in which the column and the row index increase."""
    position: NDArray | None
    height: float | None
    """Millimetres along the series, for files that lack a position."""
    slope: float
    intercept: float
    phases: tuple[str, ...]
    """Values that differ between the volumes of a series that holds several."""
    kernel: str


def numbers(value: Any, count: int) -> NDArray | None:
    """An element's value if it is exactly this many finite numbers."""
    try:
        array = np.array(list(value) if isinstance(value, MultiValue) else [value], dtype=float)
    except (TypeError, ValueError):
        return None
    return array if array.shape == (count,) and np.isfinite(array).all() else None


def words(value: Any) -> tuple[str, ...]:
    """The values of a text element, of which there is always a first."""
    values = value if value and isinstance(value, MultiValue) else str(value or "").split("\\")
    return tuple(str(word).strip() for word in values)


def slices_of(file: File, header: Dataset) -> list[Slice]:
    # A single slice is checked when it is read, so that a fault in another series refuses nothing.
    if pixels.frame_count(header) > 1:
        pixels.check_claim(file, header)
    shared = _groups(header.get("SharedFunctionalGroupsSequence"), 0)
    per_frame = header.get("PerFrameFunctionalGroupsSequence")
    frames = range(pixels.frame_count(header))
    return [_slice(file, frame, [*_groups(per_frame, frame), *shared, header]) for frame in frames]


def _groups(sequence: Any, index: int) -> list[Dataset]:
    item = sequence[index] if sequence else Dataset()
    return [item[name][0] for name in _FUNCTIONAL_GROUPS if item and item.get(name)]


def _slice(file: File, frame: int, sources: list[Dataset]) -> Slice:
    def get(keyword: str) -> Any:
        tag = _tag(keyword)
        return next((source[tag].value for source in sources if tag in source), None)

    def number(keyword: str, default: float) -> float:
        value = numbers(get(keyword), 1)
        return default if value is None else float(value[0])

    header = sources[-1]
    spacing, cosines = numbers(get("PixelSpacing"), 2), numbers(get("ImageOrientationPatient"), 6)
    if cosines is not None:
        cosines = cosines.reshape(2, 3)
        cosines = cosines if abs(np.linalg.norm(np.cross(*cosines)) - 1) < 0.05 else None
    # Frames that lack functional groups share the file's one position, which is then none of theirs.
    own_position = len(sources) > 1 or pixels.frame_count(header) == 1
    position = numbers(get("ImagePositionPatient"), 3) if own_position else None
    instance, height = int(number("InstanceNumber", 0)), np.nan
    if position is None:
        step = abs(number("SpacingBetweenSlices", 0)) or number("SliceThickness", np.nan)
        height = number("SliceLocation", instance * step) if own_position else frame * step
    return Slice(
        file=file,
        frame=frame,
        uid=str(get("SOPInstanceUID")),
        study=(str(get("PatientID")), str(get("StudyInstanceUID"))),
        series_uid=str(get("SeriesInstanceUID")),
        series_number=int(number("SeriesNumber", 0)),
        instance=instance,
        image_type=words(get("ImageType")),
        size=(header.Columns, header.Rows),
        spacing=None if spacing is None else spacing[::-1],
        cosines=cosines,
        position=position,
        height=None if np.isnan(height) else height,
        slope=number("RescaleSlope", 1) or 1,
        intercept=number("RescaleIntercept", 0),
        phases=tuple(str(get(keyword)) for keyword in _PHASE_TAGS),
        kernel=words(get("ConvolutionKernel"))[0],
    )
