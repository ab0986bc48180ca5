"""The last prediction for each ``Scan`` that a caller still holds, so that corrections need not repeat it."""

from __future__ import annotations

from weakref import WeakKeyDictionary

from riblabel.ct.inference import Prediction
from riblabel.ct.model import Model
from riblabel.io.scan import Scan
from riblabel.progress import Progress, silent

_kept: WeakKeyDictionary[Scan, Prediction] = WeakKeyDictionary()


def new_prediction(scan: Scan, model: Model, progress: Progress = silent) -> Prediction:
    _kept.pop(scan, None)
    prediction = Prediction(model, scan.volume)
    prediction.everywhere(progress)
    _kept[scan] = prediction
    return prediction


def kept_prediction(scan: Scan, model: Model) -> Prediction:
    kept = _kept.get(scan)
    return kept if kept and kept.model.id == model.id else new_prediction(scan, model)
