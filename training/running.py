"""What the training commands of both models share: reading a recipe, and refusing in one sentence."""

from __future__ import annotations

import argparse
import os
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from riblabel.cli import REFUSED
from riblabel.errors import InputError


@contextmanager
def recipe_tables(path: Path) -> Iterator[dict[str, Any]]:
    """A recipe's tables. A key that the block finds missing or unknown becomes a refusal."""
    try:
        yield tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The recipe {path} is not usable ({error}); compare it with training/recipes.") from error


def exit_status(args: argparse.Namespace) -> int:
    """Run the chosen command."""
    # Torch reads this when it makes its first tensor. On Linux, large tensors then cost far fewer page faults.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    try:
        args.run(args)
    except InputError as error:
        print(error, file=sys.stderr)
        return REFUSED
    return 0
