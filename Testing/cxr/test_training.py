import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from scipy import ndimage

from riblabel import curves
from riblabel.control_points import distances_to_line
from riblabel.cxr.landmarks import moved
from riblabel.cxr.miscounts import UNEVEN
from riblabel.cxr.model import Model
from riblabel.cxr.phantom import make_phantom
from riblabel.models.files import read_model
from Testing.cxr.checks import wrong_labels
from training.cxr.__main__ import RECIPES, main
from training.cxr.counts import count_report
from training.cxr.datasets import read_exports
from training.cxr.dice import Dice
from training.cxr.evaluation import agrees_with_its_copy
from training.cxr.example import Example
from training.cxr.label_file import SHIPPED_LABELS, read_labels, write_labels
from training.cxr.losses import unexplained_bone
from training.cxr.pool import pool_of_examples
from training.cxr.self_label import consensus
from training.cxr.trainer import Recipe, split
from training.cxr.vindr import read_vindr
from training.cxr.warp import Augmentation, Batch, warp

CPU = torch.device("cpu")
TINY_RECIPE = """
network = { size = 64, widths = [8, 8, 8], down_depths = [0, 1, 1], up_depths = [1, 1], output = "linear" }
optimisation = { steps = STEPS, checkpoint_steps = 2, schedule = "constant" }
sampling = { projections = 1, radiographs = 2, projections_per_ct = 2 }
augmentation = {}
loss = { rib_sets = 1.0 }
crf = { images = 6, steps = 1, batch = 1 }
view = { steps = 1 }
"""


def export(folder, image, ribs):
    folder.mkdir(parents=True)
    sitk.WriteImage(image, folder / "image.png")
    ribs.save(folder / "ribs.json")


def tiny_recipe(folder, steps=2):
    (folder / "tiny.toml").write_text(TINY_RECIPE.replace("STEPS", str(steps)))
    return folder / "tiny.toml"


def run(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def some_cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    for seed in range(2):
        export(folder / f"case-{seed}", *make_phantom(seed))
    return folder


def test_augmentation_moves_the_labels_with_the_image_and_swaps_sides_in_a_mirror():
    truth = make_phantom()[1]
    pixels = np.zeros((400, 400), np.float32)
    for rib in truth:
        pixels[tuple(np.rint(rib.keypoint[::-1]).astype(int))] = 1
    pool = pool_of_examples([Example("dots", ndimage.gaussian_filter(pixels, 3), truth)], 320, CPU)
    batch = warp(pool, 128, Augmentation(elastic=0.02, build=0.01), Dice(0, 12, CPU))
    at_points = torch.nn.functional.grid_sample(batch.images, batch.keypoints, align_corners=False)[:, 0]
    assert at_points[batch.shows(batch.keypoints)].min() > 0.7
    assert 0 < batch.mirrored.sum() < 12
    assert (batch.keypoints[:, 0, :, 0] > batch.keypoints[:, 1, :, 0]).all()


def test_features_explain_the_rib_sets_only_if_they_tell_the_sets_apart():
    dice = Dice(0, 2, CPU)
    sets = dice.chance(0.3, (3, 32, 32)).float()
    nothing = torch.zeros(2, 2, 12, 1, 2)
    batch = Batch(sets[:, :1], torch.ones(2, 1, 32, 32, dtype=torch.bool), nothing, nothing, nothing, sets)
    assert unexplained_bone(-2 * sets.roll(1, 1), batch, dice) < 0.01
    assert unexplained_bone(sets.sum(dim=1, keepdim=True), batch, dice) > 0.3


def test_the_main_recipe_describes_the_shipped_network():
    assert Recipe.read(RECIPES / "cxr.toml").network == Model.read(None).net.config


def test_fine_tuning_keeps_the_models_network_whatever_the_recipe_says(some_cases, tmp_path):
    recipe, cases = tiny_recipe(tmp_path), ("--cases", some_cases)
    assert run("train", *cases, "--recipe", recipe, "-o", tmp_path / "first") == 0
    recipe.write_text(recipe.read_text().replace("[8, 8, 8]", "[16, 16, 16]"))
    assert run("fine-tune", *cases, "--recipe", recipe, "--model", tmp_path / "first/cxr.pt", "-o", tmp_path) == 0
    assert Model.read(tmp_path / "cxr.pt").net.config.widths == (8, 8, 8)


def test_the_papers_split_uses_each_case_once():
    parts = split(range(50), Recipe.read(RECIPES / "cxr-paper.toml").split)
    assert [len(part) for part in parts] == [25, 20, 5]
    assert sorted(case for part in parts for case in part) == list(range(50))


def test_too_few_cases_for_a_split_are_refused(some_cases, tmp_path, capsys):
    recipe = tiny_recipe(tmp_path)
    recipe.write_text("split = [0.5, 0.4, 0.1]" + recipe.read_text())
    assert run("train", "--cases", some_cases, "--recipe", recipe, "-o", tmp_path) == 3
    assert "split" in capsys.readouterr().err


def test_a_resumed_run_equals_an_unbroken_one(some_cases, a_pair_of_ribs, tmp_path):
    a_pair_of_ribs.save(tmp_path / "cts" / "ct.npz")
    sources = ("--cases", some_cases, "--projections", tmp_path / "cts")
    for name, steps in (("unbroken", 4), ("resumed", 2), ("resumed", 4)):
        assert run("train", *sources, "--recipe", tiny_recipe(tmp_path, steps), "-o", tmp_path / name) == 0
    first, second = (Model.read(tmp_path / name / "cxr.pt").net.state_dict() for name in ("unbroken", "resumed"))
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_a_run_goes_on_only_with_the_labels_that_it_began_with(tmp_path, capsys):
    image, truth = make_phantom()
    export(tmp_path / "case", image, truth)
    command = ("train", "--cases", tmp_path / "case", "--recipe", tiny_recipe(tmp_path), "-o", tmp_path / "run")
    assert run(*command) == 0
    weights = (tmp_path / "run" / "cxr.pt").read_bytes()
    moved(truth, lambda points: points + 2).save(tmp_path / "case" / "ribs.json")
    assert run(*command) == 3
    assert "other cases" in capsys.readouterr().err
    assert (tmp_path / "run" / "cxr.pt").read_bytes() == weights


def test_cross_validation_judges_every_case_once(some_cases, tmp_path, capsys):
    assert (
        run("cross-validate", "--cases", some_cases, "--folds", 2, "--recipe", tiny_recipe(tmp_path), "-o", tmp_path)
        == 0
    )
    assert "2 images, 32 key points" in capsys.readouterr().out
    manifests = [json.loads((tmp_path / f"fold-{fold}" / "cxr.json").read_text()) for fold in (1, 2)]
    assert [manifest["data"]["labelled_radiographs"] for manifest in manifests] == [1, 1]


def test_a_briefly_fine_tuned_model_still_labels_its_cases(some_cases, tmp_path, capsys):
    recipe = (RECIPES / "cxr-fine-tune.toml").read_text().replace("\nsteps = 200", "\nsteps = 1")
    (tmp_path / "brief.toml").write_text(recipe.replace("drawing_every = 4", ""))
    assert run("fine-tune", "--cases", some_cases, "--recipe", tmp_path / "brief.toml", "-o", tmp_path) == 0
    assert run("evaluate", "--cases", some_cases, "--model", tmp_path / "cxr.pt") == 0
    assert "result 100.0% 100.0%" in " ".join(capsys.readouterr().out.split())
    tuned, shipped = (read_model(path, "CXR")[0] for path in (tmp_path / "cxr.pt", None))
    changed = {name for name in shipped if not torch.equal(tuned[name], shipped[name])}
    assert changed and not any(name.startswith(("crf.", "view.")) or "running_" in name for name in changed)


@pytest.mark.parametrize(
    ("option", "cause"), [("--cases", "image.png"), ("--vindr", "mask"), ("--projections", "prepare")]
)
def test_an_empty_folder_is_refused_with_its_cause(tmp_path, capsys, option, cause):
    assert run("train", option, tmp_path, "-o", tmp_path / "run") == 3
    assert cause in capsys.readouterr().err


def test_an_export_teaches_no_rib_that_is_still_in_doubt(tmp_path):
    image, truth = make_phantom()
    doubtful = [replace(rib, confidence=0.3, reviewed=rib.label == "L3") for rib in truth.ribs[:2]]
    export(tmp_path / "case", image, replace(truth, ribs=(*doubtful, *truth.ribs[2:])))
    (example,) = read_exports(tmp_path)
    assert wrong_labels(example.ribs, truth) == ["L2"]


def test_a_key_point_dragged_along_its_rib_is_taught_where_the_rule_puts_it(tmp_path):
    image, truth = make_phantom()
    export(tmp_path / "case", image, replace(truth, ribs=(replace(truth["L5"], keypoint=truth["L5"].points[5]),)))
    (example,) = read_exports(tmp_path)
    assert example.ribs["L5"].keypoint == pytest.approx(truth["L5"].keypoint, abs=0.5)


def test_a_large_turned_export_is_read_upright_and_reduced(tmp_path):
    image, truth = make_phantom()
    turned = sitk.GetImageFromArray(np.rot90(sitk.GetArrayFromImage(image).repeat(2, 0).repeat(2, 1)))
    ribs = moved(truth, lambda points: (2 * points + 0.5)[..., ::-1] * (1, -1) + (0, 799))
    export(tmp_path / "case", turned, replace(ribs, details={"quarter_turns": 1, "spacing_mm": 0.5}))
    (example,) = read_exports(tmp_path)
    assert example.ribs["R7"].points == pytest.approx(truth["R7"].points, abs=0.01)
    assert example.ribs.details["spacing_mm"] == pytest.approx(1)
    assert np.corrcoef(example.pixels.ravel(), sitk.GetArrayFromImage(image).ravel())[0, 1] > 0.99


def test_a_vindr_polygon_gives_the_posterior_centerline(tmp_path):
    angles = np.linspace(0, 2.5, 60)
    line = np.stack([220 + 130 * np.sin(angles), 100 + 50 * (1 - np.cos(angles))], axis=1)
    normals = 6 * curves.tangents(line)[:, ::-1] * (1, -1)
    outline = np.vstack([line + normals, (line - normals)[::-1]])
    table = {"img": {"0": "data/a.png"}, "L1": {"0": "None"}}
    for label, corners in (("L5", outline), ("R5", outline * (-1, 1) + (400, 0))):
        table[label] = {"0": [{"x": x, "y": y} for x, y in corners.tolist()]}
    for folder in ("data", "Annotations"):
        (tmp_path / folder).mkdir()
    sitk.WriteImage(make_phantom()[0], tmp_path / "data" / "a.png")
    (tmp_path / "Annotations" / "Vindr_RibCXR_train_mask.json").write_text(json.dumps(table))
    (example,) = read_vindr(tmp_path)
    assert example.ribs.labels == ["L5", "R5"]
    assert example.ribs["L5"].keypoint == pytest.approx([285, 106.7], abs=2.5)
    assert example.ribs["R5"].keypoint == pytest.approx([115, 106.7], abs=2.5)
    assert distances_to_line(example.ribs["L5"].points, line).mean() < 1.5


def test_self_labelling_keeps_only_the_ribs_that_the_copies_agree_on():
    truth = make_phantom()[1]
    odd = replace(truth, ribs=(replace(truth["L3"], label="L2"), *truth.ribs[1:]))
    assert wrong_labels(consensus([truth] * 4 + [odd]), truth) == []
    assert consensus([truth] * 3 + [odd] * 2).labels == truth.labels[1:]
    assert len(consensus([truth] * 3 + [moved(truth, lambda points: points + 20)] * 2)) == 0


@pytest.mark.parametrize(
    ("change", "kept"),
    [({"inferred": True}, False), ({"notes": (UNEVEN,)}, False), ({"notes": ("Unsure.",), "confidence": 0.6}, True)],
)
def test_self_labelling_drops_inferred_and_miscounted_ribs_and_keeps_merely_unsure_ones(change, kept):
    truth = make_phantom()[1]
    marked = replace(truth, ribs=(replace(truth["L2"], **change), *truth.ribs[1:]))
    assert ("L2" in consensus([marked] * 5)) == kept


def test_a_rib_that_the_crop_removes_counts_against_all_sixteen_only():
    image, truth = make_phantom()
    pixels = sitk.GetArrayFromImage(image).astype(np.float32)
    assert agrees_with_its_copy(pixels, 1.0, None) == (True, True)
    assert agrees_with_its_copy(pixels[: int(truth["L9"].keypoint[1]) + 6], 1.0, None) == (False, True)


def test_labels_survive_their_compact_file(tmp_path):
    truth = make_phantom()[1]
    write_labels({"a.png": truth}, tmp_path / "labels.json")
    for rib in read_labels(tmp_path / "labels.json")["a.png"]:
        assert rib.keypoint == pytest.approx(truth[rib.label].keypoint, abs=1)


def test_no_test_image_has_labels(the_data_folder):
    rows = (the_data_folder / "cxr" / "images.csv").read_text().splitlines()
    train = {Path(row.split(",")[0]).name for row in rows if row.split(",")[1] == "train"}
    labels = read_labels(SHIPPED_LABELS)
    assert labels
    assert labels.keys() <= train


@pytest.mark.parametrize(("slip", "verdicts"), [(0, "1 0 0 0 0"), (1, "0 1 0 0 1"), (-1, "0 0 1 0 1")])
def test_a_count_one_rib_away_shows_as_a_higher_or_lower_number(slip, verdicts, tmp_path):
    image, truth = make_phantom()
    sitk.WriteImage(image, tmp_path / "chest.tif")
    top = truth[f"L{5 + slip}"].points[40]
    eighth, ninth = truth["R8"].points[40], truth["R9"].points[40]
    bottom = ninth + slip * (ninth - eighth)
    (tmp_path / "counts.csv").write_text(
        "image,top_x,top_y,top_sure,bottom_x,bottom_y,bottom_sure\n"
        f"chest.tif,{top[0]},{top[1]},sure,{bottom[0]},{bottom[1]},likely\n"
    )
    report = count_report([(tmp_path / "chest.tif", {"view": "PA"})], None, tmp_path / "counts.csv")
    rows = [" ".join(line.split()) for line in report.splitlines()[2:]]
    assert rows == [f"PA top sure {verdicts}", f"PA bottom likely {verdicts}"]
