"""CSV as spreadsheets save it, and as they can safely open it."""

from __future__ import annotations

import csv
import io
import locale
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from riblabel.errors import InputError
from riblabel.io.atomic import replacing
from riblabel.io.refusals import reading

type Cell = str | float | bool | None
_DELIMITERS = ("\t", ";", ",", "|")
_LARGEST_BYTES = 2**26
# What spreadsheets write. A short list has too few letters to tell more code pages apart.
_ENCODINGS = ["utf_8", "utf_16", locale.getencoding(), "cp1252"]
# A spreadsheet set to another separator starts a new cell after that one too.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")


@dataclass(frozen=True)
class Table:
    """``header`` is empty where the file has none. ``rows`` are keyed by their line in the file."""

    header: list[str]
    rows: dict[int, list[str]]

    @property
    def names(self) -> list[str]:
        return [column_name(cell) for cell in self.header]


def column_name(cell: str) -> str:
    """Without letter case, a unit of millimetres, spaces and punctuation: ``X (mm)`` is ``x``."""
    return re.sub(r"[\W_]+mm\W*$|[\W_]", "", cell.casefold())


def read_table(path: Path, is_header: Callable[[list[str]], bool], *, bare_columns: int) -> Table:
    """The rows below the first line whose column names satisfy ``is_header``, without the empty ones.

    That line also settles the separator. A file without such a line is expected to have ``bare_columns`` columns.
    """
    from charset_normalizer import from_bytes

    with reading(path):
        small = path.stat().st_size < _LARGEST_BYTES
        decoded = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS).best() if small else None
        if decoded is None:
            raise InputError(f"{path} is not a text file; save the list as CSV.")
        readings = [_rows(str(decoded), delimiter) for delimiter in _DELIMITERS]
    headers = [
        (line, rows) for rows in readings for line, cells in rows.items() if is_header([*map(column_name, cells)])
    ]
    if not headers:
        split = (rows for rows in readings if all(len(cells) == bare_columns for cells in rows.values()))
        return Table([], next(split, readings[0]))
    start, rows = max(headers, key=lambda found: (len(found[1][found[0]]), -found[0]))
    if len(rows[start]) == 1:
        # One column has no separator, so a comma belongs to the cell.
        rows = readings[0]
    header = rows[start]
    body = {line: cells for line, cells in rows.items() if line > start and cells != header}
    for line, cells in body.items():
        if any(cells[len(header) :]):
            raise InputError(
                f"Line {line} of {path} has more cells than the header; "
                "quote the cells that hold the separator, decimal commas included."
            )
    return Table(header, {line: (cells + [""] * len(header))[: len(header)] for line, cells in body.items()})


def _rows(text: str, delimiter: str) -> dict[int, list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return {line: cells for line, cells in rows if any(cells)}


def parse_number(cell: str, where: str) -> float:
    """A number with a decimal point or a decimal comma."""
    text = cell.replace("\N{MINUS SIGN}", "-").replace(",", ".")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", text):
        raise InputError(f"{where} has {cell!r} where a number belongs; write it like -12.5 or -12,5.")
    return float(text)


def write_table(path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Write UTF-8 with the byte-order mark that Excel needs, whole or not at all."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file).writerows([_harmless(cell) for cell in row] for row in (header, *rows))


def _harmless(cell: Cell) -> Cell:
    """Text gets an apostrophe wherever a spreadsheet would take it for a formula."""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) and cell else cell
