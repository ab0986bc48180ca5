"""The commands of ``python -m training``."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from riblabel.errors import InputError
from riblabel.io.ribs_json import load
from riblabel.models.files import model_id, read_model, shipped_path
from training.ct.prepared import prepared_names, save_prepared, sources
from training.ct.recentre import recentred
from training.ct.scoring import score
from training.ct.trainer import Recipe, train
from training.run_folder import claim


def prepare(args: argparse.Namespace) -> None:
    from training.ct.datasets import find_cases

    cases = [case for root in args.folders for case in find_cases(root, args.labels)]
    if twice := [name for name, count in Counter(name for name, _ in cases).items() if count > 1]:
        raise InputError(f"Two cases are named {twice[0]}; rename one of their folders.")
    done = 0
    for name, read in cases:
        try:
            case = read()
        except InputError as error:
            print(f"{name}: left out. {error}", file=sys.stderr)
            continue
        ribs = case.ribs
        if args.recentre and not case.label_map:
            ribs = replace(ribs, ribs=tuple(replace(rib, points=recentred(rib, case.volume)) for rib in ribs))
        save_prepared(args.output, name, case.volume, ribs, label_map=case.label_map)
        print(f"{name}: {len(case.ribs)} ribs")
        done += 1
    if not done:
        raise InputError("No labelled case was found; docs/training.md lists the layouts that are read.")


def train_model(args: argparse.Namespace) -> None:
    print(f"The model is {_train(args, _names(args), args.output)}")


def evaluate(args: argparse.Namespace) -> None:
    print(score(args.prepared, [(args.model, _names(args))], args.output))


def cross_validate(args: argparse.Namespace) -> None:
    names = _names(args)
    if not 2 <= args.folds <= len(names):
        raise InputError(f"{len(names)} cases cannot make {args.folds} folds; use from 2 to {len(names)}.")
    shuffled = np.random.default_rng(Recipe.read(args.recipe).optimisation.seed).permutation(names).tolist()
    folds = [shuffled[fold :: args.folds] for fold in range(args.folds)]
    models = [
        (_train(args, [name for name in names if name not in held_out], args.output / f"fold-{fold + 1}"), held_out)
        for fold, held_out in enumerate(folds)
    ]
    print(score(args.prepared, models, args.output / "results"))


def _names(args: argparse.Namespace) -> list[str]:
    names = prepared_names(args.prepared)
    if unknown := {*args.only, *args.leave_out} - set(names):
        raise InputError(f"{args.prepared} has no case {min(unknown)}; check the name.")
    if not (chosen := [name for name in args.only or names if name not in args.leave_out]):
        raise InputError("--leave-out leaves no case; name fewer.")
    return chosen


def _train(args: argparse.Namespace, names: list[str], run: Path) -> Path:
    recipe = Recipe.read(args.recipe)
    if args.steps:
        recipe = replace(recipe, optimisation=replace(recipe.optimisation, steps=args.steps))
    if args.workers is not None:
        recipe = replace(recipe, sampling=replace(recipe.sampling, workers=args.workers))
    start = shipped_path("CT") if args.start_from == Path("shipped") else args.start_from
    lines = ((rib.label, rib.points) for name in names for rib in load(args.prepared / f"{name}.json"))
    claim(run, lines, model_id(read_model(start, "CT")[1]) if start else "")
    return train(sources(args.prepared, names, recipe.sampling.phantoms), recipe, run, start)
