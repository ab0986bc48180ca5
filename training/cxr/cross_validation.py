"""K-fold cross-validation. A CT's projections all fall in its fold."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from riblabel.errors import InputError
from riblabel.ribs import RibSet
from training.cxr.evaluation import paired_results, projections
from training.cxr.example import Example
from training.cxr.slabs import Slabs
from training.cxr.trainer import Recipe, split, train


def cross_validate(
    scans: Sequence[Slabs], examples: Sequence[Example], recipe: Recipe, folds: int, run: Path
) -> list[tuple[RibSet, RibSet]]:
    """(result, reference) for every labelled case, each from a model trained from scratch without it."""
    labelled = [example for example in examples if len(example.ribs)]
    if not 2 <= folds <= max(len(scans), len(labelled)):
        raise InputError(f"These cases cannot be split into {folds} folds; use at least 2, and a case for each.")
    ct_folds, image_folds = split(scans, [1] * folds), split(labelled, [1] * folds)
    pairs = []
    for fold in range(folds):
        others = [other for other in range(folds) if other != fold]
        cts = [scan for other in others for scan in ct_folds[other]]
        images = [example for other in others for example in image_folds[other]]
        model = train(cts, images, recipe, run / f"fold-{fold + 1}")
        pairs += paired_results(chain(projections(ct_folds[fold]), image_folds[fold]), model)
    return pairs
