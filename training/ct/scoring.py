"""A model's results on prepared cases, as the paper's Tables 2, 3 and 4."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from riblabel import metrics
from riblabel.ct.cage import assemble
from riblabel.ct.classes import CLASS_OF_NAME, RIB_NAMES
from riblabel.ct.inference import predict
from riblabel.ct.model import load_model
from riblabel.ct.tracing import trace_pieces
from riblabel.errors import InputError
from training.ct.case import Case
from training.ct.prepared import read_prepared


def score(prepared: Path, models: Sequence[tuple[Path | None, list[str]]], results: Path | None) -> str:
    """Run each model on its cases; ``results`` receives each case's ``ribs.json``."""
    pairs, voxel_scores = [], []
    for path, names in models:
        for name in names:
            hu, reference, label_map = read_prepared(prepared, name)
            if label_map:
                continue
            maps = predict(load_model(path), hu)
            ribs = assemble(trace_pieces(maps), hu)
            pairs.append((ribs, reference))
            targets = Case.of(hu, reference).targets()
            known = targets < RIB_NAMES
            predicted = maps.classes()[tuple(map(slice, targets.shape))]
            voxel_scores.append(metrics.voxel_scores(predicted[known], CLASS_OF_NAME.astype(np.uint8)[targets[known]]))
            if results:
                ribs.save(results / name / "ribs.json")
    if not pairs:
        raise InputError("None of these cases has a scan to evaluate on.")
    return f"{metrics.voxel_table(voxel_scores)}\n\n{metrics.report(pairs)}"
