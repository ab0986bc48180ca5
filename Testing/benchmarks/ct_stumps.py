"""Stump and absent twelfth ribs, cut from prepared scans: `python -m Testing.benchmarks.ct_stumps PREPARED`."""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from riblabel import metrics
from Testing.benchmarks.ct_accuracy import extract
from Testing.ct import alterations
from training.ct.prepared import prepared_names, read_prepared

TWELFTH = ("L12", "R12")
HEAD_MM = 10


def headless(hu, ribs, label):
    hu, ribs = alterations.with_stumps(hu, ribs, 34)
    kept = [replace(rib, points=rib.points[HEAD_MM:]) if rib.label == label else rib for rib in ribs]
    return alterations.erased(hu, [(ribs[label], 0, HEAD_MM)]), replace(ribs, ribs=tuple(kept))


def erased(hu, ribs, labels):
    kept = tuple(rib for rib in ribs if rib.label not in labels)
    return alterations.erased(hu, [(ribs[label], 0, 999) for label in labels]), replace(ribs, ribs=kept)


def main(prepared):
    made, reported, right = Counter(), Counter(), Counter()
    for index, name in enumerate(prepared_names(prepared)):
        hu, ribs, label_map = read_prepared(prepared, name)
        if label_map or not all(label in ribs and ribs[label].length > 40 for label in TWELFTH):
            continue
        side = [TWELFTH[index % 2]]
        heights = hu.lps_to_index(ribs["L12"].points[0])[0] + np.array([-60, 130]) / hu.spacing_mm
        hu, ribs = alterations.cropped(hu, ribs, *np.clip(heights / len(hu.array), 0, 1))
        for kind, labels, (scan, reference) in (
            ("Thin stumps of 22 mm", TWELFTH, alterations.with_stumps(hu, ribs, 22)),
            ("A thin stump of 24 mm without a head", side, headless(hu, ribs, side[0])),
            ("One rib erased", side, erased(hu, ribs, side)),
            ("Both erased", TWELFTH, erased(hu, ribs, TWELFTH)),
        ):
            result = extract(scan, None)
            traced = metrics.compare(result, reference).traced
            made[kind] += len(labels)
            reported[kind] += sum(label in result for label in labels)
            right[kind] += sum(traced.get(label, 0) >= metrics.WELL_TRACED_FROM for label in labels)
    print("| | Ribs | Reported as twelfth | Right |\n|---|---|---|---|")
    for kind in made:
        print(f"| {kind} | {made[kind]} | {reported[kind]} | {right[kind]} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
