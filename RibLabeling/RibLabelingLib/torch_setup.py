"""Installs PyTorch on first use, through Slicer's PyTorch extension."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from riblabel import InputError
from RibLabelingLib.jobs import WorkerError

_REQUIREMENT = ">=2.6"
_SLICERS_OWN = ("numpy", "scipy", "pillow", "simpleitk", "vtk", "pydicom")


def torch_installed() -> bool:
    """Found without importing it."""
    return importlib.util.find_spec("torch") is not None


def ensure_torch() -> None:
    if torch_installed():
        return
    try:
        import PyTorchUtils
    except ImportError:
        raise InputError(
            _("The PyTorch extension is missing. Install it in the Extensions Manager, restart Slicer and try again.")
        ) from None
    question = _(
        "Finding ribs needs PyTorch. Download and install it now?\n\nThis happens once and takes a few minutes: "
        "some hundred megabytes, or a few gigabytes on a computer with an NVIDIA card. No image leaves this computer."
    )
    if slicer.app.testingEnabled() or not slicer.util.confirmOkCancelDisplay(question):
        raise InputError(
            _("PyTorch is not installed. Click again to install it, or install it in the PyTorch Utils module.")
        )
    try:
        with slicer.util.WaitCursor(), _keeping_slicers_packages():
            PyTorchUtils.PyTorchUtilsLogic().installTorch(askConfirmation=False, torchVersionRequirement=_REQUIREMENT)
    except Exception as error:
        message = _(
            "PyTorch could not be installed. Check the network connection, proxy and free disk space and try again, "
            "or choose another build in the PyTorch Utils module."
        )
        raise WorkerError(message, f"{error}\n{getattr(error, 'output', None) or ''}") from error
    importlib.invalidate_caches()


@contextmanager
def _keeping_slicers_packages() -> Iterator[None]:
    """Have pip fail rather than replace a library that Slicer was built with."""
    present = {(package.name or "").lower(): package.version for package in importlib.metadata.distributions()}
    before = os.environ.get("PIP_CONSTRAINT", "")
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("".join(f"{name}=={present[name]}\n" for name in _SLICERS_OWN if name in present))
        os.environ["PIP_CONSTRAINT"] = f"{before} {constraints.as_uri()}".strip()  # pip splits the value at spaces
        try:
            yield
        finally:
            os.environ["PIP_CONSTRAINT"] = before
