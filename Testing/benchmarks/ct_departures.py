"""What each departure from the paper's tracing is worth: `python -m Testing.benchmarks.ct_departures PREPARED`."""

import sys
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from riblabel.ct import cage, tracing, walker
from riblabel.ct.classes import CERVICAL
from riblabel.ct.field_of_view import outside
from riblabel.ct.inference import predict
from riblabel.ct.model import load_model
from riblabel.ribs import SIDES, Rib, RibSet, cervical_label, numbered_label
from Testing.benchmarks.ct_accuracy import HEADER, row
from training.__main__ import RECIPES
from training.ct.augment import augment
from training.ct.prepared import prepared_names, read_prepared, sources
from training.ct.trainer import Recipe

VARIANTS = 60


def counted(pieces, hu):
    """The paper's step 4: sort each side by height, and count from the first rib or else from the twelfth."""
    ribs = []
    for side in SIDES:
        column = sorted((p for p in pieces if p.side == side and p.length_mm > 30), key=lambda p: -p.points[0, 2])
        starts = [1 - i for i, p in enumerate(column) if p.first > 0.5] + [
            12 - i for i, p in enumerate(column) if p.twelfth > 0.5
        ]
        numbered = enumerate(column, starts[0]) if starts else []
        ribs += [Rib(numbered_label(side, n), piece.points) for n, piece in numbered if 1 <= n <= 12]
    return RibSet("CT", tuple(ribs), anchor="top" if ribs else "none")


WITHOUT = {
    "Everything": nullcontext,
    "Without the sweep for leftovers": lambda: patch.object(tracing, "_MOST_LEFTOVERS", 0),
    "Without fading the sphere sideways": lambda: patch.object(
        walker, "TRACING", replace(walker.TRACING, sideways_sigma_mm=1e6)
    ),
    "Without joining": lambda: patch.object(cage, "join_pieces", lambda pieces, hu: pieces),
    "Sorting and counting, as in the paper": lambda: patch.object(cage, "assemble", counted),
}


def reference_of(case):
    seen = [(line, line.points[~outside(case.hu, line.points)]) for line in case.lines]
    labels = [
        cervical_label(line.side) if line.name == CERVICAL else numbered_label(line.side, line.name) for line, _ in seen
    ]
    return RibSet(
        "CT", tuple(Rib(label, points) for label, (_, points) in zip(labels, seen, strict=True) if len(points) > 2)
    )


def main(prepared):
    recipe = Recipe.read(RECIPES / "ct.toml")
    # A reference in several stretches cannot be one line.
    recipe.augmentation.chances["narrow_field"] = 0
    cases = sources(prepared, [name for name in prepared_names(prepared) if not read_prepared(prepared, name)[2]])
    pairs = defaultdict(list)
    for index in range(VARIANTS):
        rng = np.random.default_rng([2024, index])
        case = augment(cases[index % len(cases)](rng), recipe.augmentation, rng)
        maps, reference = predict(load_model(), case.hu), reference_of(case)
        for name, changed in WITHOUT.items():
            with changed():
                pairs[name].append((cage.assemble(tracing.trace_pieces(maps), case.hu), reference))
    print(HEADER)
    for name in WITHOUT:
        row(name, pairs[name])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
