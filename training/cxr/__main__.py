"""The commands that train and measure the radiograph model."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from riblabel.cxr.metrics import report
from riblabel.cxr.model import Model, load_model
from riblabel.cxr.overview import render_overview
from riblabel.cxr.view import judge_view
from riblabel.errors import InputError
from riblabel.io.radiograph import Radiograph, read_radiograph
from riblabel.models.files import shipped_path
from training.cxr import datasets
from training.cxr.counts import TEST_COUNTS, count_report
from training.cxr.cross_validation import cross_validate
from training.cxr.evaluation import consistency_report, paired_results, projections
from training.cxr.example import Example
from training.cxr.label_file import SHIPPED_LABELS, read_labels, write_labels
from training.cxr.self_label import self_label
from training.cxr.slabs import Slabs
from training.cxr.trainer import Recipe, train
from training.cxr.vindr import read_vindr
from training.running import exit_status

RECIPES = Path(__file__).parents[1] / "recipes"


def _prepare(args: argparse.Namespace) -> None:
    cases = datasets.collection_cts(args.data, args.split) if args.data else datasets.exported_cts(args.cases)
    names = [scan.parent.name for scan, _ in cases]
    for index, (scan, labels) in enumerate(cases):
        slabs = datasets.slabs_of(scan, labels)
        print(f"{names[index]}: {'prepared' if slabs else 'left out, since it lacks ribs 3 to 7'}")
        if slabs:
            slabs.save(args.output / f"{names[index]}{f'-{index}' if names.count(names[index]) > 1 else ''}.npz")


def _sources(args: argparse.Namespace) -> tuple[list[Slabs], list[Example]]:
    examples = [example for folder in args.cases for example in datasets.read_exports(folder)]
    if args.vindr:
        examples += read_vindr(args.vindr)
    if getattr(args, "data", None):
        examples += datasets.read_collection(args.data, read_labels(args.labels))
    if not examples and not args.projections:
        raise InputError("No cases are given; name some with --cases, --projections or --vindr.")
    return datasets.read_slabs(args.projections) if args.projections else [], examples


def _train(args: argparse.Namespace) -> None:
    recipe = Recipe.read(args.recipe)
    print(f"Wrote {train(*_sources(args), recipe, args.output, args.model)}")


def _evaluate(args: argparse.Namespace) -> None:
    scans, examples = _sources(args)
    load_model(args.model)
    pairs = paired_results(chain(projections(scans), examples), args.model)
    if not pairs:
        raise InputError("None of these cases has a rib that is free of doubt; review them and export them again.")
    print(report(pairs))


def _cross_validate(args: argparse.Namespace) -> None:
    recipe = Recipe.read(args.recipe)
    print(report(cross_validate(*_sources(args), recipe, args.folds, args.output)))


def _consistency(args: argparse.Namespace) -> None:
    load_model(args.model)
    print(consistency_report(datasets.collection_images(args.data, args.split), args.model))


def _counts(args: argparse.Namespace) -> None:
    load_model(args.model)
    print(count_report(datasets.collection_images(args.data, "test"), args.model, TEST_COUNTS))


def _is_upright_chest(model: Model, radiograph: Radiograph) -> bool:
    try:
        return not judge_view(model, radiograph).warnings
    except InputError:
        return False


def _self_label(args: argparse.Namespace) -> None:
    model, labels, images = load_model(args.model), {}, datasets.collection_images(args.data, "train")
    (args.output / "overlays").mkdir(parents=True, exist_ok=True)
    for path, _ in images:
        radiograph = read_radiograph(path)
        if _is_upright_chest(model, radiograph) and len(ribs := self_label(model, radiograph.pixels)):
            labels[path.name] = ribs
            render_overview(radiograph, ribs).save(args.output / "overlays" / f"{path.stem}.jpg")
    write_labels(labels, args.output / "radiographs.json")
    print(f"Labelled {len(labels)} of {len(images)} images; check them in {args.output / 'overlays'}.")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m training.cxr", description=__doc__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    commands = {}
    for name, run, summary in (
        ("prepare", _prepare, "reduce labelled CTs to what projections need"),
        ("train", _train, "train a model from scratch, or go on with a run"),
        ("fine-tune", _train, "train on from a model, by default the shipped one"),
        ("self-label", _self_label, "label a collection's train images where a model agrees with itself"),
        ("evaluate", _evaluate, "print the paper's criterion and ablation"),
        ("consistency", _consistency, "compare each image's result with that of an altered copy"),
        ("counts", _counts, "compare the numbers in the test images with counts made without a result in view"),
        ("cross-validate", _cross_validate, "train and evaluate in k folds"),
    ):
        commands[name] = subparsers.add_parser(name, help=summary, description=summary)
        commands[name].set_defaults(run=run, model=None)
    collection = "a collection with ct/cases.csv and cxr/images.csv"
    scans = commands["prepare"].add_mutually_exclusive_group(required=True)
    scans.add_argument("--data", type=Path, help=collection)
    scans.add_argument("--cases", type=Path, help="a folder of cases, each with ct.nii.gz and ribs.json")
    for name in ("train", "fine-tune", "evaluate", "cross-validate"):
        add = commands[name].add_argument
        add("--cases", type=Path, nargs="+", default=[], help="folders of cases, each with image.png and ribs.json")
        add("--projections", type=Path, help="the output of prepare")
        add("--vindr", type=Path, help="the folder of VinDr-RibCXR")
        if name != "evaluate":
            add("--data", type=Path, help=f"{collection}; its train images are used")
            add("--labels", type=Path, default=SHIPPED_LABELS, help="the labels of --data (default: the repository's)")
            recipe = "cxr-fine-tune.toml" if name == "fine-tune" else "cxr.toml"
            add("--recipe", type=Path, default=RECIPES / recipe, help=f"default: training/recipes/{recipe}")
    for name in ("self-label", "consistency", "counts"):
        commands[name].add_argument("--data", type=Path, required=True, help=collection)
    for name, default in (("prepare", "train"), ("consistency", "test")):
        commands[name].add_argument("--split", choices=("train", "test"), default=default, help=f"default: {default}")
    for name in ("fine-tune", "self-label", "evaluate", "consistency", "counts"):
        commands[name].add_argument("--model", type=Path, default=shipped_path("CXR"), help="default: the shipped one")
    for name in ("prepare", "train", "fine-tune", "self-label", "cross-validate"):
        commands[name].add_argument("-o", "--output", type=Path, required=True, help="the folder to write to")
    commands["cross-validate"].add_argument("--folds", type=int, default=3, help="default: 3")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    return exit_status(_parser().parse_args(argv))


if __name__ == "__main__":
    sys.exit(main())
