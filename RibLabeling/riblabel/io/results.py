"""A result folder: ``ribs.json``, ``ribs.mrk.json`` and ``overview.png``."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from riblabel.errors import InputError
from riblabel.io.atomic import drafts_in, replacing

if TYPE_CHECKING:
    from PIL.Image import Image

    from riblabel.ribs import RibSet

RIBS, MARKUPS, OVERVIEW = FILES = ("ribs.json", "ribs.mrk.json", "overview.png")


def check_destination(folder: str | os.PathLike[str], *, overwrite: bool) -> None:
    """Refuse a folder that cannot take a result, before any work is done."""
    target = Path(folder).absolute()
    nearest = next((path for path in (target, *target.parents) if os.path.lexists(path)), target)
    if not nearest.is_dir():
        raise InputError(f"{nearest} is not a folder, so the result cannot go there; choose another folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest} may not be written to; choose another folder.")
    for path in (target / name for name in FILES):
        if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            raise InputError(f"{path} is a folder, where the result needs a file; choose another folder.")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{folder} already holds a result; choose another folder or pass --overwrite.")


def write_result(ribs: RibSet, overview: Image, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write the three files, whole or not at all, and leave the folder's other files alone.

    A new folder appears in one step. In an existing one, old and new files never stand side by side, and
    ``ribs.json`` is the first to go and the last to come: where it is present, the result is whole.
    """
    check_destination(folder, overwrite=overwrite)
    target = Path(folder).resolve()
    try:
        with drafts_in(target if target.exists() else target.parent) as drafts:
            new = drafts / "new"
            _write_files(ribs, overview, new)
            check_destination(folder, overwrite=overwrite)
            if target.exists():
                _exchange(target, new, drafts)
            else:
                new.rename(target)
    except OSError as error:
        raise InputError(
            f"The result could not be written to {folder} ({error.strerror or error}); "
            "free some space, close its files or choose another folder."
        ) from error


def _write_files(ribs: RibSet, overview: Image, folder: Path) -> None:
    from riblabel.io import markups_json

    def write_overview() -> None:
        with replacing(folder / OVERVIEW) as draft:
            overview.save(draft, compress_level=1)

    with ThreadPoolExecutor(1) as pool:
        picture = pool.submit(write_overview)
        markups_json.save(ribs, folder / MARKUPS)
        ribs.save(folder / RIBS)
        picture.result()


def _exchange(target: Path, new: Path, old: Path) -> None:
    moves = [(target / name, old / name) for name in FILES if os.path.lexists(target / name)]
    moves += [(new / name, target / name) for name in reversed(FILES)]
    with ExitStack() as undo:
        for source, destination in moves:
            source.rename(destination)
            undo.callback(destination.rename, source)
        undo.pop_all()
