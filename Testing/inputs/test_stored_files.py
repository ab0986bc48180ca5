"""``ribs.json`` and model files."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import riblabel
from riblabel import InputError, Rib, RibSet
from riblabel.io import ribs_json
from riblabel.ribs import Geometry
from Testing.inputs.checks import refusal

MINIMAL = {
    "format": "riblabel",
    "version": 1,
    "modality": "CT",
    "warnings": [],
    "ribs": [
        {"label": "L7", "side": "left", "number": 7, "confidence": 0.98, "points": [[31, 80, -120], [32, 80, -120]]}
    ],
}
FULL = RibSet(
    "CXR",
    (
        Rib("L2", [[1, 2], [3, 4]], 0.5, np.array([2.0, 3.0]), bridged=((1, 2),), notes=("Ünsure.",), cut=True),
        Rib("R?a", [[5, 6], [7, 8], [9, 9]]),
    ),
    ("A warning.",),
    "model",
    {"R9": "out of view"},
    Geometry((10, 20, 1), (0.5, 0.5, 1), (0, 0, 0), (1, 0, 0, 0, 1, 0, 0, 0, 1)),
    "cxr 0123",
    {"input": "PNG"},
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | st.just(10**400),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)


@st.composite
def results(draw):
    modality = draw(st.sampled_from(["CT", "CXR"]))
    point = st.lists(st.integers(-900_000, 900_000).map(lambda n: n / 1000), min_size=3, max_size=3)
    ribs = [
        Rib(
            label,
            np.array(draw(st.lists(point, min_size=2, max_size=4)))[:, : 3 if modality == "CT" else 2],
            draw(st.integers(0, 100)) / 100,
            edited=draw(st.booleans()),
        )
        for label in draw(st.sets(st.sampled_from(["L1", "L13", "R7", "Rc", "L?a", "R?zb"])))
    ]
    return RibSet(modality, tuple(ribs), tuple(draw(st.lists(st.text(), max_size=2))))


def places(value):
    """Every (container, key) in parsed JSON."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def stored(data, folder):
    (folder / "ribs.json").write_text(json.dumps(data))
    return folder / "ribs.json"


@given(results() | st.just(FULL))
def test_a_saved_result_loads_unchanged(tmp_path_factory, ribs):
    folder = tmp_path_factory.mktemp("result")
    ribs.save(folder / "ribs.json")
    assert ribs_json.to_dict(riblabel.load(folder)) == ribs_json.to_dict(ribs)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_with_only_the_contract_s_keys_loads_in_any_unicode_encoding(encoding, tmp_path):
    text = json.dumps(MINIMAL | {"warnings": ["Größe"], "added later": 1}, indent=2, ensure_ascii=False)
    (tmp_path / "ribs.json").write_text(text, encoding, newline="\r\n")
    ribs = riblabel.load(tmp_path / "ribs.json")
    assert (ribs["L7"].points.tolist(), ribs.warnings) == (MINIMAL["ribs"][0]["points"], ("Größe",))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "newer release"),
        ({"version": "1"}, "version"),
        ({"format": "riblabel-model"}, "another kind"),
        ({"modality": "MR"}, "modality"),
        ({"modality": "CXR"}, "points"),
        ({"ribs": MINIMAL["ribs"] * 2}, "two ribs are labelled L7"),
        ({"geometry": ribs_json.to_dict(FULL)["geometry"] | {"spacing": [0, 1, 1]}}, "geometry"),
        *[
            ({"ribs": [MINIMAL["ribs"][0] | rib]}, words)
            for rib, words in [
                ({"side": "right"}, '"side" of rib L7 disagrees'),
                ({"number": 8}, '"number" of rib L7 disagrees'),
                ({"number": None}, '"number" of rib L7 disagrees'),
                ({"label": "L14"}, "not a rib label"),
                ({"confidence": 1.5}, "confidence"),
                ({"reviewed": "false"}, "reviewed"),
                ({"points": [[0, 0, 0], [1, 1, float("nan")]]}, "points"),
                ({"points": [[0, 0, 0], [1, 1]]}, "points"),
            ]
        ],
    ],
)
def test_a_newer_or_self_contradicting_result_is_refused(change, words, tmp_path):
    refusal(words, riblabel.load, stored(MINIMAL | change, tmp_path))


def test_a_key_with_two_values_is_refused(tmp_path):
    (tmp_path / "ribs.json").write_text(json.dumps(MINIMAL).replace('"label"', '"label": "R7", "label"'))
    refusal("two values", riblabel.load, tmp_path / "ribs.json")


@given(any_json)
def test_any_value_in_any_place_is_refused_or_gives_a_result_that_saves_again(value):
    data = json.loads(json.dumps(ribs_json.to_dict(FULL)))
    for container, key in list(places(data)):
        original, container[key] = container[key], value
        with suppress(InputError):
            first = json.dumps(ribs_json.to_dict(replace(ribs_json.from_dict(data), details={})))
            assert "NaN" not in first
            assert json.dumps(ribs_json.to_dict(ribs_json.from_dict(json.loads(first)))) == first
        container[key] = original


@given(st.data())
def test_a_truncated_or_foreign_file_is_refused(tmp_path_factory, data):
    whole = json.dumps(ribs_json.to_dict(FULL)).encode()
    cut = st.integers(0, len(whole) - 1).map(lambda length: whole[:length])
    path = tmp_path_factory.mktemp("result") / "ribs.json"
    path.write_bytes(data.draw(cut | st.binary() | st.just(b"[" * 100_000)))
    refusal("damaged", riblabel.load, path)


@pytest.fixture(scope="module")
def models():
    from riblabel.models import files

    return files


def a_model(models, folder, **changes):
    import torch

    path = folder / "Modell é.pt"
    models.save_model(path, "CT", {"weight": torch.arange(6.0)}, {"name": "trial"})
    manifest = path.with_suffix(".json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes), "utf-8-sig")
    return path


def test_a_saved_model_loads(models, tmp_path):
    tensors, manifest = models.read_model(a_model(models, tmp_path), "CT")
    assert tensors["weight"].tolist() == [0, 1, 2, 3, 4, 5]
    assert models.model_id(manifest).startswith("trial ")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "newer release"),
        ({"modality": "CXR"}, "not a CT model"),
        ({"format": "riblabel"}, "another kind"),
        ({"sha256": "0" * 64}, "checksum"),
    ],
)
def test_a_newer_or_mismatched_model_is_refused(change, words, models, tmp_path):
    refusal(words, models.read_model, a_model(models, tmp_path, **change), "CT")


def test_a_model_without_its_other_half_is_refused(models, tmp_path):
    path = a_model(models, tmp_path)
    refusal("no model file", models.read_model, tmp_path / "absent.pt", "CT")
    refusal("manifest", models.read_model, path.with_suffix(".json"), "CT")
    path.with_suffix(".json").unlink()
    refusal("manifest", models.read_model, path, "CT")


@given(st.floats(0, 1, exclude_max=True), st.booleans(), st.sampled_from([".pt", ".json"]))
def test_a_model_with_a_cut_or_changed_byte_is_refused_or_unharmed(models, tmp_path_factory, share, cut, suffix):
    path = a_model(models, tmp_path_factory.mktemp("model"))
    content = bytearray(path.with_suffix(suffix).read_bytes())
    place = int(share * len(content))
    content[place] ^= 1
    path.with_suffix(suffix).write_bytes(content[:place] if cut else content)
    with suppress(InputError):
        tensors, manifest = models.read_model(path, "CT")
        assert (suffix, cut, tensors["weight"].sum()) == (".json", False, 15)
        assert models.model_id(manifest)


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_model_with_code_or_nan_in_it_is_refused_and_runs_nothing(models, tmp_path):
    import hashlib

    import torch

    for value in (LeavesAMark(tmp_path / "mark"), torch.tensor(float("nan")), "text"):
        torch.save({"weight": value}, tmp_path / "other.pt")
        content = (tmp_path / "other.pt").read_bytes()
        path = a_model(models, tmp_path, sha256=hashlib.sha256(content).hexdigest())
        path.write_bytes(content)
        refusal("other than tensors", models.read_model, path, "CT")
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta"])
def test_a_device_that_is_not_there_is_refused(name, models):
    refusal("no device", models.pick_device, name)
