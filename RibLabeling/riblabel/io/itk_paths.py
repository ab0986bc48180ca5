"""File names that ITK can open."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from riblabel.errors import InputError


def _is_unicode(path: Path) -> bool:
    """A name in an old encoding reaches Python with surrogates in it, and SimpleITK aborts the process on those."""
    return not any("\ud800" <= letter <= "\udfff" for letter in str(path))


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder that only this user can read, removed with its contents afterwards."""
    with tempfile.TemporaryDirectory(prefix="riblabel-") as folder:
        if not _is_unicode(Path(folder)):
            raise InputError("The temporary folder's name is not valid Unicode; set TMPDIR to another folder.")
        yield Path(folder)


@contextmanager
def itk_name(path: Path, data: Path | None = None) -> Iterator[str]:
    """The path itself or, if ITK cannot open it, that of a private copy, with the header's data file beside it."""
    if str(path).isascii() if os.name == "nt" else _is_unicode(path):
        yield str(path)
        return
    with private_folder() as folder:
        if data:
            shutil.copyfile(data, folder / data.name)
        yield str(shutil.copyfile(path, folder / f"copy{''.join(filter(str.isascii, path.suffixes[-2:]))}"))
