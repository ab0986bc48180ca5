"""What the command line shows while it works on a case, and afterwards."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from riblabel.io.results import FILES
from riblabel.progress import Progress, silent

if TYPE_CHECKING:
    from riblabel.ribs import Rib, RibSet

_ANCHORS = {
    "both": "counted from the first rib and confirmed by the last",
    "top": "counted down from the first rib",
    "bottom": "counted up from the last rib",
    "none": "not told, since neither end of the rib cage anchors them",
    "user": "set by a correction",
    "model": "from the model's fit to the whole image",
}


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error if that is a terminal; it is erased when the work ends."""
    if not sys.stderr.isatty():
        yield silent
        return
    from tqdm import tqdm

    with tqdm(total=1.0, leave=False, bar_format="{percentage:3.0f}%|{bar:30}| {desc}") as bar:

        def show(fraction: float, step: str) -> None:
            bar.n = min(fraction, 1.0)
            bar.set_description_str(step)

        yield show


def summary(ribs: RibSet, folder: Path) -> str:
    """A few lines on what was read, found and written."""
    from riblabel.ribs import SIDES

    rows = [("Read", ribs.details["input"])]
    rows += [(side.title(), _listed(ribs.on_side(side))) for side in SIDES]
    rows.append(("Numbers", _ANCHORS[ribs.anchor]))
    if doubtful := [rib.label for rib in ribs if rib.doubtful]:
        rows.append(("Doubtful", f"{' '.join(doubtful)} (check these on the overview)"))
    rows += [("Warning", warning) for warning in ribs.warnings]
    rows.append(("Written", f"{', '.join(FILES)} in {folder}"))
    return "\n".join(f"{name + ':':<10}{text}" for name, text in rows)


def _listed(ribs: list[Rib]) -> str:
    if not ribs:
        return "no ribs"
    return f"{len(ribs)} rib{'s' * (len(ribs) > 1)}: {' '.join(rib.label for rib in ribs)}"
