"""The cases that a CSV or text file lists."""

from __future__ import annotations

import os
from pathlib import Path

from riblabel.batch.case import Case, folder_name, named_after_paths
from riblabel.errors import InputError
from riblabel.io.csv_tables import parse_number, read_table
from riblabel.ribs import Modality

_PATH = ("path", "filepath", "file", "filename", "input", "scan", "image", "folder")
_NAME = ("case", "caseid", "id", "name")
_MODALITIES: dict[str, Modality | None] = {"": None, "CT": "CT", "CXR": "CXR", "CR": "CXR", "DX": "CXR"}


def read_cases(path: Path) -> list[Case]:
    """A table with a ``path`` column, or one path a line. Relative paths start at the list's own folder."""
    table = read_table(path, lambda names: any(name in _PATH for name in names), bare_columns=1)
    root = Path(os.path.abspath(path)).parent  # noqa: PTH100 (resolving would follow a link to the list)
    cases = {}
    for line, cells in table.rows.items():
        row = dict(zip(table.names or ["path"], cells, strict=False))
        cases[line] = _case(row, root, f"Line {line} of {path}")
    if not table.header and not any(os.path.exists(case.path) for case in cases.values()):  # noqa: PTH110
        raise InputError(f"{path} lists no file that exists; give one path a line, or a column named path.")
    # A line that is repeated is one case.
    lines = {case: line for line, case in reversed(cases.items())}
    unique = sorted(lines, key=lines.__getitem__)
    first_use: dict[str, int] = {}
    named = named_after_paths(unique, root)
    for case, line in zip(named, map(lines.__getitem__, unique), strict=True):
        if (earlier := first_use.setdefault(case.name.casefold(), line)) != line:
            raise InputError(f"Lines {earlier} and {line} of {path} both name {case.name}; give each its own name.")
    return named


def _case(row: dict[str, str], root: Path, where: str) -> Case:
    source, name = (next((row[column] for column in columns if column in row), "") for columns in (_PATH, _NAME))
    if not source:
        raise InputError(f"{where} has no path; fill it in or remove the line.")
    modality = row.get("modality", "").upper()
    if modality not in _MODALITIES:
        raise InputError(f"{where} has the modality {row['modality']!r}; write CT or CXR, or leave it empty.")
    return Case(
        name and folder_name(name),
        Path(os.path.normpath(root / os.path.expanduser(source))),  # noqa: PTH111 (pathlib raises for ~name)
        _MODALITIES[modality],
        row.get("series") or None,
        row.get("orientation") or None,
        parse_number(row["spacing"], where) if row.get("spacing") else None,
    )
