"""Writing a volume whole or not at all."""

from __future__ import annotations

import gzip
import shutil
from pathlib import Path

import SimpleITK as sitk

from riblabel.io.atomic import replacing

SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".mha")


def write_volume(image: sitk.Image, path: Path) -> None:
    """The format follows the name, which ends with one of ``SUFFIXES``."""
    suffix = next(suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix))
    with replacing(path) as draft:
        # ITK is particular about letter case, and its own gzip level is several times slower.
        plain = draft.with_name(f"plain-{len(path.name)}{suffix.removesuffix('.gz')}")
        try:
            sitk.WriteImage(image, str(plain), useCompression=".nii" not in suffix, compressionLevel=1)
        except RuntimeError as error:
            raise OSError("the volume could not be stored") from error
        if ".nii" in suffix and plain.stat().st_size < sitk.GetArrayViewFromImage(image).nbytes:
            raise OSError("the disk is full")  # ITK's NIfTI writer does not report a short write
        if suffix != ".nii.gz":
            plain.replace(draft)
            return
        with plain.open("rb") as source, draft.open("wb") as file, gzip.GzipFile("", "wb", 1, file, 0) as packed:
            shutil.copyfileobj(source, packed, 2**20)
