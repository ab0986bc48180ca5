"""``python -m training``: prepare data for the CT model, train it and measure it."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from training.ct import commands
from training.running import exit_status

RECIPES = Path(__file__).with_name("recipes")


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m training", description="Train the CT model. For radiographs, see `python -m training.cxr`."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    prepare = subparsers.add_parser("prepare", help="resample labelled scans for the other commands")
    prepare.add_argument("folders", nargs="+", type=Path, help="folders that hold cases")
    prepare.add_argument("-o", "--output", required=True, type=Path)
    prepare.add_argument("--labels", type=Path, help="a folder of CASE.json to use; cases without one are left out")
    prepare.add_argument("--recentre", action="store_true", help="move each label to the middle of the bone")
    prepare.set_defaults(run=commands.prepare)

    for name, purpose, run, recipe, start in (
        ("train", "train a model, or go on with a run that stopped", commands.train_model, "ct.toml", None),
        ("fine-tune", "train on from the shipped weights", commands.train_model, "ct-fine-tune.toml", Path("shipped")),
        ("cross-validate", "train k models, each measured on its own fold", commands.cross_validate, "ct.toml", None),
    ):
        command = _on_prepared_cases(subparsers.add_parser(name, help=purpose))
        command.add_argument("-o", "--output", required=True, type=Path, help="the run's folder")
        command.add_argument("--recipe", type=Path, default=RECIPES / recipe, help=f"default: {recipe}")
        command.add_argument("--steps", type=int, help="instead of the recipe's number")
        command.add_argument("--workers", type=int, help="processes that make batches, about 1 GiB each")
        command.add_argument("--start-from", type=Path, default=start, help="a model file, or `shipped`")
        command.set_defaults(run=run)
    subparsers.choices["cross-validate"].add_argument("--folds", type=int, default=4)

    evaluate = _on_prepared_cases(subparsers.add_parser("evaluate", help="print the paper's Tables 2, 3 and 4"))
    evaluate.add_argument("--model", type=Path, help="default: the shipped model")
    evaluate.add_argument("-o", "--output", type=Path, help="a folder for each case's ribs.json")
    evaluate.set_defaults(run=commands.evaluate)

    return exit_status(parser.parse_args(argv))


def _on_prepared_cases(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument("prepared", type=Path, help="the folder that `prepare` wrote")
    parser.add_argument("--only", nargs="+", default=[], metavar="CASE")
    parser.add_argument("--leave-out", nargs="+", default=[], metavar="CASE")
    return parser


if __name__ == "__main__":
    sys.exit(main())
