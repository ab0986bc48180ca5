import json
import shutil
from importlib import import_module

import pytest

from riblabel import InputError
from riblabel.models.files import shipped_path


@pytest.mark.parametrize("modality", ["CT", "CXR"])
def test_weights_that_do_not_fit_their_manifest_are_refused(modality, tmp_path):
    manifest = json.loads(shipped_path(modality).with_suffix(".json").read_text())
    manifest["network"]["widths"][0] += 8
    (tmp_path / "model.json").write_text(json.dumps(manifest))
    shutil.copy(shipped_path(modality), tmp_path / "model.pt")
    with pytest.raises(InputError, match="do not fit their manifest"):
        import_module(f"riblabel.{modality.lower()}.model").load_model(tmp_path / "model.pt")
