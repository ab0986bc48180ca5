"""Reading a DICOM CT series onto an evenly spaced grid."""

from __future__ import annotations

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from numpy.typing import NDArray
from pydicom.uid import CTImageStorage

from riblabel.errors import InputError
from riblabel.io import refusals, voxels
from riblabel.io.dicom import files, pixels
from riblabel.io.dicom.files import File
from riblabel.io.dicom.series import Stack, choose, is_volume, stacks_of
from riblabel.io.dicom.slices import Slice, slices_of
from riblabel.io.hounsfield import LOWEST_HU
from riblabel.io.placement import SPACING_RANGE_MM
from riblabel.io.voxels import StoredScan

MAX_GAP_MM = SPACING_RANGE_MM[1]
"""A wider hole could hide a whole rib."""
_HIGHEST_HU = 3071
_ROUNDING_MM = 0.1


def read_series(path: Path, series: str | int | None) -> StoredScan:
    """The CT in a folder or zip, or the one that a slice belongs to."""
    single = not files.is_collection(path)
    with files.opened(path, siblings=True) as found:
        if single:
            _survey(path, found[:1])
        slices, unreadable = _survey(path, found)
        stacks = stacks_of(slices)
        others = sum(map(is_volume, stacks)) - 1
        if single and series is None:
            uid = slices[0].uid, slices[0].instance
            stacks = [stack for stack in stacks if any((one.uid, one.instance) == uid for one in stack.slices)]
        stack = choose(_volumes(stacks, unreadable), series)
        scan = _assemble(stack)
    scan.source += f", one of {others + 1}" * (others > 0)
    if unreadable:
        scan.warnings.append(f"Damaged or unreadable files were left out: {len(unreadable)}.")
    return scan


def _survey(path: Path, found: list[File]) -> tuple[list[Slice], list[InputError]]:
    """The CT slices and the faults of other files. If there are no slices, the refusal says what there is."""
    slices: list[Slice] = []
    faults, modalities = [], set()
    for file in found:
        try:
            with refusals.reading(file):
                header = file.header()
                if header is not None:
                    if header.file_meta.get("MediaStorageSOPClassUID") == CTImageStorage and not header.get("Rows"):
                        raise refusals.damaged(file)
                    modalities.add(modality := files.modality(header))
                    if modality == "CT" and header.get("SamplesPerPixel", 1) == 1:
                        slices += slices_of(file, header)
        except InputError as fault:
            faults.append(fault)
    if slices:
        return slices, faults
    if faults:
        raise faults[0]
    if other := sorted(modalities & refusals.NOT_X_RAY):
        raise refusals.other_modality(other[0])
    if modalities & set(files.RADIOGRAPH_MODALITIES):
        raise refusals.not_a_ct()
    if modalities:
        raise InputError(f"{path} holds DICOM data but no CT image, or is truncated; give the CT series itself.")
    raise InputError(f"{path} holds no DICOM files; give a DICOM series, or a NIfTI, NRRD or MetaImage file itself.")


def _volumes(stacks: list[Stack], faults: list[InputError]) -> list[Stack]:
    if volumes := [stack for stack in stacks if is_volume(stack)]:
        return volumes
    if faults:
        raise faults[0]
    largest = max(stacks, key=lambda stack: len(stack.slices))
    if "LOCALIZER" in largest.slices[0].image_type:
        raise InputError("This is only the CT's localiser; give the series of slices.")
    if len(largest.slices) >= voxels.MIN_SLICES:
        raise InputError("The slices do not have distinct positions, so they make no volume; export the series again.")
    count = len(largest.places)
    raise InputError(
        f"The CT has only {count} slice{'s' * (count > 1)}, too few to follow ribs; give the whole series."
    )


def _assemble(stack: Stack) -> StoredScan:
    kept = [place[0] for place in stack.places]
    slices, positions = [stack.slices[index] for index in kept], stack.positions[kept]
    first, heights = slices[0], (positions - positions[0]) @ stack.normal
    if first.spacing is None:
        raise InputError("The slices have no pixel spacing, as screen captures do not; give the original CT series.")
    along = (positions[-1] - positions[0]) / heights[-1]
    if np.abs(positions - positions[0] - np.outer(heights, along)).max() > max(0.5, first.spacing.max()):
        raise InputError("The slices are shifted against each other, so they make no volume; export one acquisition.")
    grid, warnings = _even_grid(heights)
    if repeats := len(stack.slices) - len(kept):
        warnings.append(f"Slices that repeat a position were left out: {repeats}.")
    voxels.volume_size((*first.size, max(len(slices), len(grid))))
    image = _read_slices(slices)
    if grid is not heights:
        image = _interpolate(image, heights, grid)
    cosines = first.cosines if stack.oriented and first.cosines is not None else np.eye(3)[:2]
    in_plane = cosines.T / np.linalg.norm(cosines, axis=1) * first.spacing
    axes = np.column_stack([in_plane, along * grid[-1] / (len(grid) - 1)])
    unoriented = "" if stack.oriented else "The DICOM slices have no orientation or no position"
    return StoredScan(image, axes, positions[0], f"DICOM series {stack}", unoriented, warnings)


def _even_grid(heights: NDArray) -> tuple[NDArray, list[str]]:
    """The heights themselves if they are evenly spaced to within their rounding, else even ones over their span."""
    gaps = np.diff(heights)
    if gaps.max() > MAX_GAP_MM:
        raise InputError(
            f"Slices are missing: the series has a gap of {gaps.max():.3g} mm, and more than {MAX_GAP_MM} mm "
            "could hide a rib; export the whole series again."
        )
    if np.abs(heights - np.linspace(0, heights[-1], len(heights))).max() <= _ROUNDING_MM + 0.02 * gaps.mean():
        return heights, []
    # The lower quartile keeps the detail of a thinly sliced part; the floor keeps near-duplicates from counting.
    step = max(np.quantile(gaps, 0.25), gaps.mean() / 4)
    warning = (
        f"Slices are missing or unevenly spaced ({gaps.min():.3g} to {gaps.max():.3g} mm apart); "
        "the gaps were interpolated."
    )
    return np.linspace(0, heights[-1], round(heights[-1] / step) + 1), [warning]


def _read_slices(slices: list[Slice]) -> sitk.Image:
    wanted: dict[File, dict[int, tuple[int, Slice]]] = defaultdict(dict)
    for index, one in enumerate(slices):
        wanted[one.file][one.frame] = index, one
    # A compressed file's length says nothing of its pixels, so one frame must decode before the volume is set aside.
    with refusals.reading(slices[0].file):
        sample = pixels.read_dataset(slices[0].file)
        voxels.check_voxel_type(next(pixels.stored_frames(sample)).dtype, scaled=slices[0].slope != 1)
    compressed = sample.file_meta.TransferSyntaxUID.is_compressed
    del sample
    image = voxels.blank_image((*slices[0].size, len(slices)))
    array = voxels.writable(image)
    # Only decompression runs outside the interpreter's lock.
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1) if compressed else 1) as pool:
        list(pool.map(lambda file: _read_file(file, wanted[file], array), wanted))
    return image


def _read_file(file: File, frames: dict[int, tuple[int, Slice]], array: NDArray) -> None:
    with refusals.reading(file):
        dataset = pixels.read_dataset(file, pixels_only=True)
        padding, done = dataset.get("PixelPaddingValue"), 0
        for frame, values in enumerate(pixels.stored_frames(dataset)):
            if frame in frames:
                index, one = frames[frame]
                voxels.store(values.reshape(array[index].shape), array[index], one.slope, one.intercept)
                # Low padding becomes air anyway, and a value within the range of tissue is more likely a mistake.
                if isinstance(padding, int) and padding * one.slope + one.intercept > _HIGHEST_HU:
                    array[index][values == padding] = LOWEST_HU
                done += 1
        if done < len(frames):
            raise refusals.damaged(file)


def _interpolate(image: sitk.Image, heights: NDArray, grid: NDArray) -> sitk.Image:
    even = voxels.blank_image((*image.GetSize()[:2], len(grid)))
    source, target = sitk.GetArrayViewFromImage(image), voxels.writable(even)
    for index, place in enumerate(np.interp(grid, heights, np.arange(len(heights)))):
        below = min(int(place), len(heights) - 2)
        weight = np.float32(place - below)
        target[index] = np.rint(source[below] * (1 - weight) + source[below + 1] * weight)
    return even
