"""The JSON files that users keep: each names its format and version."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from riblabel.errors import InputError
from riblabel.io import limits
from riblabel.io.refusals import reading


def read_json(path: Path) -> Any:
    """The parsed file. ``json`` itself tells UTF-8, with or without a byte-order mark, from UTF-16."""
    with reading(path):
        if path.stat().st_size > limits.MAX_JSON_BYTES:
            raise InputError(f"{path} is over {limits.MAX_JSON_BYTES >> 20} MiB, so it is not ours; check the path.")
        try:
            return json.loads(path.read_bytes(), object_pairs_hook=lambda pairs: _unique(pairs, path))
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path} is truncated or damaged: it is not JSON at line {error.lineno}, column {error.colno}; "
                "mend it or restore it from a copy."
            ) from None
        except UnicodeDecodeError:
            raise InputError(f"{path} is damaged or is not UTF-8 text; give a JSON file saved as UTF-8.") from None


def _unique(pairs: list[tuple[str, Any]], path: Path) -> dict[str, Any]:
    table = dict(pairs)
    if len(table) < len(pairs) and any(value is not table[key] and value != table[key] for key, value in pairs):
        raise InputError(f"{path} is damaged: it gives one key two values; remove the wrong one.")
    return table


def check_format(data: Any, expected: str, newest: int, name: object) -> None:
    if not isinstance(data, dict) or data.get("format") != expected:
        raise InputError(f'{name} is damaged or of another kind: its "format" is not "{expected}"; check the path.')
    version = data.get("version")
    if isinstance(version, bool) or not isinstance(version, int | float) or not version >= 1:
        raise InputError(f'{name} is damaged: it has no valid "version"; restore it from a copy.')
    if version > newest:
        raise InputError(f"{name} was written by a newer release (format version {version}); update RibLabeling.")
