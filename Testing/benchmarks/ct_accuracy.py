"""The CT figures of the model card: `python -m Testing.benchmarks.ct_accuracy DATA/ct training/labels/ct-test`."""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import riblabel
from riblabel import metrics
from riblabel.ct.phantom_chest import draw_chest
from riblabel.ct.preprocess import as_image, resample
from riblabel.io.scan import read_scan
from riblabel.ribs import DOUBTFUL_BELOW, RibSet
from Testing.ct import alterations

HEADER = "| | Right | Wrong number | False | Scans unnumbered | Dice | Distance, mm |\n" + "|---" * 7 + "|"
ALTERATIONS = {
    "as scanned": lambda hu, ribs: (hu, ribs),
    "mirrored": alterations.mirrored,
    "axes permuted": lambda hu, ribs: (sitk.DICOMOrient(as_image(hu), "IRA"), ribs),
    "rotated": alterations.rotated,
    "upper half": alterations.upper_half,
    "lower half": alterations.lower_half,
    "80 mm slab": alterations.slab,
    "three 16 mm gaps": alterations.with_gaps,
    "thin stumps": alterations.with_stumps,
    "degraded": alterations.degraded,
    "ruined": partial(alterations.degraded, bone_gain=0.25, noise_hu=130, slice_mm=9),
}


def extract(scan, model):
    try:
        return riblabel.extract_ribs(scan if isinstance(scan, sitk.Image) else as_image(scan), model=model)
    except riblabel.InputError:
        return RibSet("CT", ())


def row(name, pairs, verbose=()):
    cases = [metrics.compare(*pair) for pair in pairs]
    total = sum((counts for case in cases for counts in case.counts.values()), metrics.Counts())
    right = in_view = 0
    for index, (case, (result, reference)) in enumerate(zip(cases, pairs, strict=True)):
        counted = [rib.label for rib in reference if rib.length >= alterations.IN_VIEW_MM]
        short = {label: round(case.traced[label], 2) for label in counted if case.traced[label] < 0.8}
        right, in_view = right + len(counted) - len(short), in_view + len(counted)
        if verbose and (short or case.false_ribs or case.misnumbered):
            short = "unnumbered" if result.anchor == "none" else short
            print(f"    {verbose[index]}: {result.anchor} {short} false {case.false_ribs} wrong {case.misnumbered}")
    print(
        f"| {name} | {right} of {in_view} | {sum(len(case.misnumbered) for case in cases)} "
        f"| {sum(len(case.false_ribs) for case in cases)} | {sum(result.anchor == 'none' for result, _ in pairs)} "
        f"| {total.dice:.3f} | {total.distance_mm:.2f} |",
        flush=True,
    )


def confidence_table(scans, pairs):
    right, wrong = [], []
    for result, reference in pairs:
        traced = metrics.compare(result, reference).traced
        for rib in result:
            if rib.number is not None:
                (right if traced.get(rib.label, 0) >= metrics.WELL_TRACED_FROM else wrong).append(rib.confidence)
    for name, values in (("right", np.array(right)), ("wrong or short", np.array(wrong))):
        if len(values):
            doubtful = (values < DOUBTFUL_BELOW).mean()
            print(f"{scans}, {name}: {len(values)} ribs, mean confidence {values.mean():.2f}, {doubtful:.1%} doubtful")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, help="holds CASE/ct.nii.gz")
    parser.add_argument("labels", type=Path, help="holds CASE.json")
    parser.add_argument("--only", nargs="+", metavar="CASE")
    parser.add_argument("--model")
    parser.add_argument("--verbose", action="store_true", help="name each rib that is not right")
    args = parser.parse_args()
    names = args.only or sorted(path.stem for path in args.labels.glob("*.json"))
    scans = [resample(read_scan(args.scans / name / "ct.nii.gz").image) for name in names]
    cases = list(zip(scans, (riblabel.load(args.labels / f"{name}.json") for name in names), strict=True))

    print(HEADER)
    pairs = {}
    for name, alter in ALTERATIONS.items():
        pairs[name] = [(extract(scan, args.model), ribs) for scan, ribs in (alter(*case) for case in cases)]
        row(name, pairs[name], names * args.verbose)
    row("upper half, if it holds a first rib", [pair for pair in pairs["upper half"] if "L1" in pair[1]])
    first_runs = [
        alterations.rotated(hu, result)[1] for hu, (result, _) in zip(scans, pairs["as scanned"], strict=True)
    ]
    row("rotated, against the first run", [(a, b) for (a, _), b in zip(pairs["rotated"], first_runs, strict=True)])
    phantoms = [alterations.rotated(*draw_chest(np.random.default_rng(seed))) for seed in range(1000, 1005)]
    row("five rotated phantoms, exact centerlines", [(extract(hu, args.model), ribs) for hu, ribs in phantoms])
    for name in ("as scanned", "degraded", "ruined"):
        confidence_table(name, pairs[name])


if __name__ == "__main__":
    main()
