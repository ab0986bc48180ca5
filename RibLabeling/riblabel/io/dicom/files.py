"""Finding the DICOM files in a folder or zip, and reading their headers. A zip is read in place, never unpacked."""

from __future__ import annotations

import logging
import os
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO, Literal

import pydicom
from pydicom import Dataset

from riblabel.errors import InputError
from riblabel.io import limits, refusals
from riblabel.io.kinds import SIGNATURE_BYTES, is_dicom

RADIOGRAPH_MODALITIES = ("CR", "DX", "RG", "DR")


@dataclass(frozen=True, eq=False)
class File:
    """A file on disk, or the ``member`` of the zip at ``path``."""

    path: Path
    archive: zipfile.ZipFile | None = None
    member: zipfile.ZipInfo | None = None

    def __str__(self) -> str:
        return f"{self.member.filename} in {self.path}" if self.member else str(self.path)

    @property
    def length(self) -> int:
        return self.member.file_size if self.member else self.path.stat().st_size

    def open(self) -> IO[bytes]:
        return self.archive.open(self.member) if self.archive and self.member else self.path.open("rb")

    def header(self) -> Dataset | None:
        """Everything before the pixels; None if this is no DICOM file."""
        with refusals.reading(self), self.open() as stream:
            if not is_dicom(stream.read(SIGNATURE_BYTES)):
                return None
            stream.seek(0)
            return pydicom.dcmread(stream, stop_before_pixels=True, force=True)


@contextmanager
def opened(path: Path, *, siblings: bool = False) -> Iterator[list[File]]:
    """The files that a path stands for, with pydicom silenced, since its warnings quote header values.

    With ``siblings``, one DICOM file stands for itself first and then for the others in its folder.
    """
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        logger = logging.getLogger("pydicom")
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        if is_collection(path) and not _is_zip(path):
            yield _files_below(path if path.is_dir() else path.parent)
        elif _is_zip(path):
            archive = stack.enter_context(zipfile.ZipFile(path))
            yield [File(path, archive, member) for member in _members(path, archive)]
        else:
            others = sorted(path.parent.iterdir()) if siblings else []
            yield [File(path), *(File(other) for other in others if other != path and other.is_file())]


def is_collection(path: Path) -> bool:
    return path.is_dir() or path.name.upper() == "DICOMDIR" or _is_zip(path)


def _is_zip(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
    return start.startswith(b"PK") and not is_dicom(start)


def _files_below(folder: Path) -> list[File]:
    paths: list[Path] = []
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        seen.add(Path(parent).resolve())
        # Links are followed, but not back to a folder already seen or up above this one.
        targets = {name: Path(parent, name).resolve() for name in sorted(folders)}
        folders[:] = [n for n, to in targets.items() if to not in seen and to not in folder.resolve().parents]
        paths += [Path(parent, name) for name in names]
        _check_count(folder, len(paths))
    return [File(path) for path in sorted(paths) if path.is_file()]


def _check_count(path: Path, count: int) -> None:
    if count > limits.MAX_FILES:
        raise InputError(
            f"{path} holds more than the limit of {limits.MAX_FILES:,} files; "
            "give one study, or use `riblabel batch` for many."
        )


def _members(path: Path, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    members = sorted((member for member in archive.infolist() if not member.is_dir()), key=lambda m: m.filename)
    _check_count(path, len(members))
    names = [PureWindowsPath(member.filename) for member in members]
    if any(name.anchor or ".." in name.parts for name in names):
        raise InputError(f"{path} has entries that point outside its own folder; zip the DICOM folder again.")
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"{path} is protected by a password; unpack it and give the folder.")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError(f"{path} uses a zip compression other than Deflate; unpack it and give the folder.")
    total = sum(member.file_size for member in members)
    if total > min(limits.MAX_ZIP_BYTES, limits.MAX_ZIP_RATIO * path.stat().st_size + 2**26):
        raise InputError(
            f"{path} would expand to {total / 2**20:,.0f} MiB, beyond the limit of {limits.MAX_ZIP_BYTES >> 30} GiB "
            f"or {limits.MAX_ZIP_RATIO} times its size; if you trust it, unpack it and give the folder."
        )
    return members


def modality(header: Dataset) -> str:
    """The modality of an image; "" for reports, RT structure sets, a DICOMDIR and whatever else has no pixels."""
    if not header.get("Rows"):
        return ""
    if code := str(header.get("Modality") or "").strip().upper():
        return code
    return "CT" if "CT Image" in getattr(header.get("SOPClassUID"), "name", "") else "OT"


def is_radiograph(header: Dataset) -> bool:
    """Scanned films and converted pictures count: they are filed as secondary captures of no modality."""
    return modality(header) in (*RADIOGRAPH_MODALITIES, "OT", "SC")


def modality_in(path: Path) -> Literal["CT", "CXR"] | None:
    found: Literal["CXR"] | None = None
    with opened(path) as files:
        for file in files:
            with suppress(InputError), refusals.reading(file):
                header = file.header() or Dataset()
                if modality(header) == "CT":
                    return "CT"
                found = "CXR" if is_radiograph(header) else found
    return found
