"""Numbered rib centerlines from CT and chest radiographs. Research software, not a medical device."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from riblabel.errors import Cancelled, InputError

if TYPE_CHECKING:
    from riblabel.ct.extract import extract_ribs
    from riblabel.cxr.label import label_radiograph
    from riblabel.io.ribs_json import load
    from riblabel.ribs import Rib, RibSet

__all__ = ["Cancelled", "InputError", "Rib", "RibSet", "extract_ribs", "label_radiograph", "load"]

# Imported on first use, so that `riblabel --help` and Slicer's start-up do not wait for torch.
_HOMES = {
    "extract_ribs": "ct.extract",
    "label_radiograph": "cxr.label",
    "load": "io.ribs_json",
    "Rib": "ribs",
    "RibSet": "ribs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'riblabel' has no attribute {name!r}")
    return getattr(import_module(f"riblabel.{_HOMES[name]}"), name)
