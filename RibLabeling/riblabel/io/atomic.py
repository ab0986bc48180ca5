"""Files that appear whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".partial-"


@contextmanager
def drafts_in(folder: Path) -> Iterator[Path]:
    """A private folder from which files can be renamed into ``folder``. It is removed afterwards."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder, ignore_cleanup_errors=True) as drafts:
        yield Path(drafts)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path of the same name to write to; it takes the place of ``path`` if the block succeeds."""
    target = Path(path)
    with drafts_in(target.parent) as drafts:
        draft = drafts / target.name
        yield draft
        # Otherwise a power cut could leave the new name on an empty file.
        if draft.is_file():
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
        draft.replace(target)
