import re
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
import torch

import riblabel
from riblabel.control_points import distances_to_line
from riblabel.ct.bone import densest
from riblabel.ct.model import load_model
from riblabel.ct.preprocess import as_image, resample
from riblabel.ct.tubes import tube_voxels
from riblabel.io import markups_json
from riblabel.metrics import Counts, compare
from riblabel.models.files import shipped_path
from Testing.ct import alterations
from training.__main__ import RECIPES, main
from training.ct import anatomy, pathology, trainer
from training.ct.augment import CHANGES, OTHER_CHANCES, Augmentation, augment
from training.ct.case import IGNORE, Case
from training.ct.losses import detection_loss
from training.ct.mask_ribs import ribs_from_masks
from training.ct.mistakes import mistakes
from training.ct.prepared import read_prepared, sources
from training.ct.simulate import simulate_ct


@pytest.fixture(scope="module")
def a_small_case(a_phantom):
    hu, ribs = alterations.cropped(*a_phantom, 0.72, 1)
    return hu, replace(ribs, ribs=tuple(rib for rib in ribs if rib.length > 30))


@pytest.fixture(scope="module")
def a_prepared_folder(a_small_case, tmp_path_factory):
    root = tmp_path_factory.mktemp("training")
    for name in "ab":
        a_small_case[1].save(root / "cases" / name / "ribs.json")
        sitk.WriteImage(as_image(a_small_case[0]), root / "cases" / name / "ct.nii")
    assert main(["prepare", str(root / "cases"), "-o", str(root / "prepared")]) == 0
    return root / "prepared"


def a_quick_recipe(name, folder):
    text = (RECIPES / name).read_text()
    for key, value in {"batch": 2, "output_cells": 8, "variants": 1, "workers": 0, "phantoms": 0}.items():
        text = re.sub(rf"(?m)^{key} = .*", f"{key} = {value}", text)
    (folder / name).write_text(text.replace("bfloat16 = true", "bfloat16 = false"))
    return folder / name


def a_mask(hu, ribs, value):
    mask = np.zeros(hu.array.shape, np.uint8)
    for rib in ribs:
        mask[tube_voxels(hu, rib.points, 4.0)[0]] = value(rib)
    return as_image(replace(hu, array=mask))


def as_markups(folder, hu, ribs):
    sitk.WriteImage(as_image(hu), folder / "ct.nrrd")
    markups_json.save(ribs, folder / "curves.mrk.json")
    return folder.name


def as_totalsegmentator(folder, hu, ribs):
    (folder / "segmentations").mkdir()
    sitk.WriteImage(as_image(hu), folder / "ct.nii.gz")
    for rib in ribs:
        sitk.WriteImage(
            a_mask(hu, [rib], lambda _: 1), folder / "segmentations" / f"rib_{rib.side}_{rib.number}.nii.gz"
        )
    return folder.name


def ribseg_value(rib):
    return rib.number + 12 * (rib.side == "left")


def as_ribseg_masks(folder, hu, ribs):
    sitk.WriteImage(as_image(hu), folder / "RibFrac7-image.nii.gz")
    sitk.WriteImage(a_mask(hu, ribs, ribseg_value), folder / "RibFrac7-rib-seg.nii.gz")
    return "RibFrac7"


def as_ribseg_centerlines(folder, hu, ribs):
    sitk.WriteImage(as_image(hu), folder / "RibFrac7-image.nii.gz")
    lines = np.zeros((24, 500, 3))
    for rib in ribs:
        lines[ribseg_value(rib) - 1] = hu.lps_to_index(
            rib.points[np.linspace(0, len(rib.points) - 1, 500).astype(int)]
        )[:, ::-1]
    np.savez(folder / "RibFrac7.npz", cl=lines)
    return "RibFrac7"


@pytest.mark.parametrize("write", [as_markups, as_totalsegmentator, as_ribseg_masks, as_ribseg_centerlines])
def test_every_layout_gives_the_true_centerlines_from_the_spine_outwards(write, a_small_case, tmp_path):
    (tmp_path / "case").mkdir()
    name = write(tmp_path / "case", *a_small_case)
    assert main(["prepare", str(tmp_path / "case"), "-o", str(tmp_path / "prepared")]) == 0
    ribs, truth = read_prepared(tmp_path / "prepared", name)[1], a_small_case[1]
    total = sum(compare(ribs, truth).counts.values(), Counts())
    assert total.dice > 0.98
    assert total.distance_mm < 0.5
    assert all(np.linalg.norm(ribs[rib.label].points[0] - rib.points[0]) < 8 for rib in truth)


def test_real_masks_are_extended_to_the_heads_and_give_a_simulated_scan(the_demo_folder, a_real_chest):
    labels = resample(sitk.ReadImage(the_demo_folder / "chest_ct_labels.nii.gz"), labels=True)
    masks = replace(labels, array=np.where(np.isin(labels.array, anatomy.RIBS), labels.array - 91, 0))
    ribs = ribs_from_masks(masks, labels, a_real_chest[0])
    assert all(20 < ribs[f"L{n}"].points[0, 0] - ribs[f"R{n}"].points[0, 0] < 55 for n in range(1, 13))
    simulated = simulate_ct(labels, ribs, np.random.default_rng(0))
    assert all(np.median(simulated.nearest(rib.points[:25])) > 100 for rib in ribs)


def test_targets_are_3_mm_tubes_and_doubtful_bone_is_ignored(a_small_case):
    hu, ribs = a_small_case
    ball = [*ribs["L2"].points[50], 9]
    targets = Case.of(hu, replace(ribs, details={"ignore": [ball]})).targets()
    left = hu.index_to_lps(np.argwhere(targets == 2))
    assert 2.9 < distances_to_line(left[left[:, 0] > 0], ribs["L2"].points).max() <= 3
    assert (targets == IGNORE).sum() > 500


@pytest.mark.parametrize("seed", range(3))
def test_centerlines_stay_on_the_bone_and_on_their_side_through_every_augmentation(a_small_case, seed):
    chances = dict.fromkeys([*CHANGES, *OTHER_CHANCES], 1.0) | {"short_field": 0, "bone_gain": 0, "child": seed == 2}
    chances |= dict.fromkeys(["swellings", "gaps", "faint_ends", "metal", "contrast", "slender"], 0)  # they hide bone
    case = augment(Case.of(*a_small_case), Augmentation(chances=chances), np.random.default_rng(seed))
    points = np.vstack([line.points for line in case.lines])
    assert (case.hu.nearest(points[case.hu.room_mm(points) > 3]) > 120).mean() > 0.9
    left, right = (np.vstack([line.points for line in case.lines if line.side == s]) for s in ("left", "right"))
    assert left[:, 0].mean() > right[:, 0].mean()


@pytest.mark.parametrize("name", ["gaps", "faint_ends", "metal", "contrast", "fusions", "plaques", "crescents"])
def test_what_is_laid_over_the_ribs_changes_voxels_and_no_centerline(a_small_case, name):
    before = Case.of(*a_small_case)
    case = before.copy()
    CHANGES[name](case, np.random.default_rng(0))
    assert (case.hu.array != before.hu.array).sum() > 50
    for line, old in zip(case.lines, before.lines, strict=True):
        np.testing.assert_array_equal(line.points, old.points)


@pytest.mark.parametrize("seed", range(3))
def test_a_swelling_is_a_shell_of_bone_around_the_centerline(a_small_case, seed):
    before = Case.of(*a_small_case)
    case = before.copy()
    CHANGES["swellings"](case, np.random.default_rng(seed))
    denser = case.hu.index_to_lps(np.argwhere((case.hu.array > 150) & (before.hu.array < 100)))
    apart = np.min([distances_to_line(denser, line.points) for line in case.lines], axis=0)
    assert len(apart) > 100
    assert 5 < apart.max() <= 11


@pytest.mark.parametrize("seed", range(3))
def test_a_slender_rib_keeps_its_line_and_loses_bone_around_it(a_small_case, seed):
    before = Case.of(*a_small_case)
    case = before.copy()
    CHANGES["slender"](case, np.random.default_rng(seed))
    assert (case.hu.array > 150).sum() < (before.hu.array > 150).sum() - 100
    for line, old in zip(case.lines, before.lines, strict=True):
        assert distances_to_line(line.points, old.points).max() < 0.2
        assert (densest(case.hu, line.points) > 120).mean() > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_a_twelfth_rib_has_bone_as_far_as_its_label_and_no_farther(a_phantom, seed):
    before = Case.of(*a_phantom)
    case = before.copy()
    CHANGES["twelfth"](case, np.random.default_rng(seed))
    stumps = {line.side: line.points for line in case.lines if line.name == 12}
    for old in (line for line in before.lines if line.name == 12):
        kept = stumps.get(old.side, old.points[:0])
        assert (densest(case.hu, kept) > 120).all()
        assert (densest(case.hu, old.points[len(kept) + 20 :]) < 120).all()
    assert sum(map(len, stumps.values())) < sum(len(line.points) for line in before.lines if line.name == 12)


def test_a_models_mistakes_are_where_labels_and_scan_part(a_small_case):
    case = Case.of(*a_small_case).copy()
    invisible, unlabelled = (a_small_case[1][label].points for label in ("L2", "R2"))
    pathology.erase(case.hu, invisible, 0, len(invisible))
    case.lines = [line for line in case.lines if (line.side, line.name) != ("right", 2)]
    found = mistakes(load_model(), case)
    for name, line in (("missed", invisible), ("false", unlabelled)):
        assert (distances_to_line(case.hu.index_to_lps(found[name]), line) < 5).mean() > 0.7


def test_the_detection_loss_forgives_a_ribs_rim_but_no_missed_or_false_rib():
    def tube(row):
        _, y, x = np.indices((24, 24, 24))
        return torch.from_numpy(np.hypot(y - row, x - 12) <= 2)[None]

    def loss(said):
        p = torch.where(said, 0.999, 0.001)
        return float(detection_loss(torch.stack([1 - p, *[p / 3] * 3], dim=1).log(), tube(6), torch.ones_like(said)))

    missed, false = loss(tube(-9)), loss(tube(6) | tube(18))
    assert loss(tube(7)) == pytest.approx(loss(tube(6)))
    assert 50 * loss(tube(6)) < missed == pytest.approx(false, rel=0.3)


def test_a_resumed_run_ends_where_an_unbroken_one_does(a_prepared_folder, tmp_path, monkeypatch):
    recipe = trainer.Recipe.read(a_quick_recipe("ct.toml", tmp_path))
    recipe = replace(recipe, optimisation=replace(recipe.optimisation, steps=4, checkpoint_steps=2))
    cases = sources(a_prepared_folder, ["a"])
    unbroken = torch.load(trainer.train(cases, recipe, tmp_path / "unbroken"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(trainer, "save_model", lambda *args: 1 / 0)
        trainer.train(cases, recipe, tmp_path / "resumed")
    resumed = torch.load(trainer.train(cases, recipe, tmp_path / "resumed"))
    assert all(torch.equal(unbroken[name], resumed[name]) for name in unbroken)
    assert list((tmp_path / "resumed" / "tensorboard").iterdir())


@pytest.mark.parametrize("change", [["--only", "a", "b"], ["--start-from", "shipped"]])
def test_a_run_goes_on_only_with_the_cases_and_the_model_that_it_began_with(
    a_prepared_folder, tmp_path, capsys, change
):
    recipe = ["--recipe", str(a_quick_recipe("ct.toml", tmp_path)), "--steps", "1"]
    command = ["train", str(a_prepared_folder), "-o", str(tmp_path / "run"), *recipe, "--only", "a"]
    assert main(command) == main(command) == 0
    assert main([*command, *change]) == 3
    assert "other cases or another model" in capsys.readouterr().err


@pytest.mark.parametrize(("options", "cause"), [([], "could not be written"), (["--leave-out", "a", "b"], "no case")])
def test_a_run_without_a_folder_or_a_case_is_refused(a_prepared_folder, tmp_path, capsys, options, cause):
    (tmp_path / "file").touch()
    assert main(["fine-tune", str(a_prepared_folder), "-o", str(tmp_path / "file"), *options]) == 3
    assert cause in capsys.readouterr().err


def test_the_papers_recipe_trains_a_model_that_loads(a_prepared_folder, tmp_path):
    recipe = ["--recipe", str(a_quick_recipe("ct-paper.toml", tmp_path)), "--steps", "2"]
    assert main(["train", str(a_prepared_folder), "-o", str(tmp_path / "run"), *recipe]) == 0
    assert load_model(tmp_path / "run" / "ct.pt").net.config.fold == 1


@pytest.mark.parametrize(("name", "frozen"), [("ct-fine-tune.toml", False), ("ct-mistakes.toml", True)])
def test_fine_tuned_folds_are_measured_on_their_own_cases_and_extract_ribs(
    a_prepared_folder, a_small_case, tmp_path, capsys, name, frozen
):
    recipe = ["--recipe", str(a_quick_recipe(name, tmp_path)), "--steps", "1", "--start-from", "shipped"]
    assert main(["cross-validate", str(a_prepared_folder), "-o", str(tmp_path), "--folds", "2", *recipe]) == 0
    printed = capsys.readouterr().out
    assert "Table 2" in printed
    assert "(Table 3), 2 cases" in printed
    ribs = riblabel.extract_ribs(as_image(a_small_case[0]), model=tmp_path / "fold-1" / "ct.pt")
    assert ribs.model.startswith("fold-1")
    assert not compare(ribs, a_small_case[1]).missed
    tuned, shipped = torch.load(tmp_path / "fold-1" / "ct.pt"), torch.load(shipped_path("CT"))
    assert {torch.equal(tuned[name], shipped[name]) for name in tuned if name.endswith("running_var")} == {frozen}
    assert {torch.equal(tuned[name], shipped[name]) for name in tuned if name.endswith("weight")} == {False}


def test_a_misspelt_recipe_is_refused(a_prepared_folder, tmp_path, capsys):
    (tmp_path / "r.toml").write_text((RECIPES / "ct.toml").read_text().replace("scoliosis", "skoliosis"))
    assert main(["train", str(a_prepared_folder), "-o", str(tmp_path), "--recipe", str(tmp_path / "r.toml")]) == 3
    assert "skoliosis" in capsys.readouterr().err
