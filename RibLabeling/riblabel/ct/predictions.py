"""The last prediction for each ``Scan`` that a caller still holds, so that corrections need not repeat it."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from riblabel.ct.inference import Prediction
from riblabel.ct.model import Model
from riblabel.ct.small_body import enlarged, magnification_of
from riblabel.io.scan import Scan
from riblabel.progress import Progress, silent
from riblabel.ribs import RibSet

_kept: WeakKeyDictionary[Scan, Prediction] = WeakKeyDictionary()


def new_prediction(scan: Scan, model: Model, magnification: float, progress: Progress = silent) -> Prediction:
    _kept.pop(scan, None)
    prediction = Prediction(model, enlarged(scan, magnification))
    prediction.everywhere(progress)
    return keep(scan, prediction)


def keep(scan: Scan, prediction: Prediction) -> Prediction:
    _kept[scan] = prediction
    return prediction


def kept_prediction(scan: Scan, model: Model, ribs: RibSet) -> Prediction:
    """At the size at which these ribs were found."""
    kept, magnification = _kept.get(scan), ribs.details.get("magnification", 1.0)
    if kept and kept.model.id == model.id and kept.hu.magnification == magnification:
        return kept
    return new_prediction(scan, model, 1.0 if magnification == 1 else magnification_of(scan.volume))
