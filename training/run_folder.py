"""Keeping a run's folder to the cases and the model that it was begun with."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path

from numpy.typing import NDArray

from riblabel.errors import InputError
from riblabel.io.atomic import replacing
from riblabel.io.export import writing
from training.loop import CHECKPOINT


def claim(run: Path, lines: Iterable[tuple[str, NDArray]], start_model: str) -> None:
    """Refuse a checkpoint that was made from other ribs, given by label and centerline, or from another model.

    Going on from it would leave new cases untaught, and would measure a fold on cases that it has trained on.
    """
    digest = hashlib.sha256(start_model.encode())
    for label, points in lines:
        digest.update(label.encode() + points.astype("<f4").tobytes())
    mark = run / "inputs.sha256"
    if mark.exists() and mark.read_text() != digest.hexdigest() and any(run.rglob(CHECKPOINT)):
        raise InputError(f"The run in {run} was begun with other cases or another model; give a new folder with -o.")
    with writing(run), replacing(mark) as draft:
        draft.write_text(digest.hexdigest())
