"""A result folder: ``ribs.json``, ``ribs.mrk.json`` and ``overview.png``."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from riblabel.errors import InputError
from riblabel.io.atomic import replacing

if TYPE_CHECKING:
    from PIL.Image import Image

    from riblabel.ribs import RibSet

RIBS, MARKUPS, OVERVIEW = FILES = ("ribs.json", "ribs.mrk.json", "overview.png")


def check_destination(folder: str | os.PathLike[str], *, overwrite: bool) -> None:
    """Refuse a folder that cannot take a result, before any work is done."""
    if not overwrite and any(Path(folder, name).exists() for name in FILES):
        raise InputError(f"{folder} already holds a result; choose another folder or pass --overwrite.")


def write_result(ribs: RibSet, overview: Image, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write the three files, whole or not at all."""
    from riblabel.io import markups_json

    check_destination(folder, overwrite=overwrite)
    with replacing(Path(folder, OVERVIEW)) as draft:
        overview.save(draft, compress_level=1)
    markups_json.save(ribs, Path(folder, MARKUPS))
    ribs.save(Path(folder, RIBS))
