"""What a batch remembers of each result: checksums of its input and of the files as they were written."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path

from riblabel.batch.case import Case
from riblabel.io.atomic import replacing
from riblabel.io.results import MARKUPS, RIBS

FOLDER = ".batch"
VERSION = 1
_SAMPLE_BYTES = 2**16


def input_checksum(case: Case) -> str | None:
    """Of the options and a sample of the largest file, so that a copied or moved cohort still matches."""
    try:
        files = [case.path]
        if case.path.is_dir():
            files = [Path(parent, name) for parent, _, names in os.walk(case.path) for name in names if name[0] != "."]
        size, largest = max((file.stat().st_size, file) for file in files)
        with largest.open("rb") as stream:
            stream.seek(size // 2)
            sample = stream.read(_SAMPLE_BYTES)
    except (OSError, ValueError):
        return None
    return hashlib.sha256(repr((size, case.series, case.orientation, case.spacing)).encode() + sample).hexdigest()


def file_checksums(folder: Path) -> dict[str, str]:
    files = (folder / name for name in (RIBS, MARKUPS))
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.is_file()}


def read_receipt(folder: Path) -> dict[str, str]:
    """Empty for a result that no batch has seen."""
    try:
        return dict(json.loads(_path(folder).read_bytes())["checksums"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def write_receipt(folder: Path, checksums: dict[str, str]) -> None:
    with replacing(_path(folder)) as draft:
        draft.write_text(json.dumps({"format": "riblabel-receipt", "version": VERSION, "checksums": checksums}))


def _path(folder: Path) -> Path:
    return folder.parent / FOLDER / f"{folder.name}.json"
