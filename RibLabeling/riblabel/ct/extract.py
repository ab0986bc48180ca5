"""The CT method from end to end."""

from __future__ import annotations

import os
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from riblabel.ct.cage import assemble
from riblabel.ct.inference import Prediction, predict
from riblabel.ct.model import Model, load_model
from riblabel.ct.orientation_check import contradiction, sure_length
from riblabel.ct.piece import Piece
from riblabel.ct.predictions import keep, new_prediction
from riblabel.ct.small_body import magnification_of
from riblabel.ct.stumps import empty_places
from riblabel.ct.tracing import trace_pieces
from riblabel.ct.volume import Volume
from riblabel.errors import InputError
from riblabel.grid import geometry_of, voxel_axes
from riblabel.io.placement import orientation_code
from riblabel.io.scan import Scan, read_scan
from riblabel.progress import Progress, part, silent
from riblabel.ribs import RibSet

_CLEARLY_MORE = 1.05
_SMALL_WARNING = "The chest is as small as a child's and was enlarged for a model that learned from adults."


def extract_ribs(
    scan: str | os.PathLike[str] | sitk.Image | Scan,
    *,
    model: str | os.PathLike[str] | None = None,
    device: str | None = None,
    progress: Progress = silent,
    series: str | int | None = None,
    orientation: str | None = None,
) -> RibSet:
    """The numbered rib centerlines of a CT scan, in its physical space (LPS mm).

    Raises ``InputError`` for a scan that is refused. ``series`` and ``orientation`` are as for ``read_scan``.
    """
    progress(0.0, "Reading the scan")
    network = load_model(model, device)
    read = read_scan(scan, series=series, orientation=orientation)
    progress(0.1, "Resampling")
    geometry, sizes = geometry_of(read.image), sorted({1.0, magnification_of(read.volume)})
    share = 0.75 / len(sizes)
    readings = [
        _reading(read, network, size, part(progress, 0.2 + index * share, 0.2 + (index + 1) * share))
        for index, size in enumerate(sizes)
    ]
    prediction, pieces, ribs = readings[sure_length(readings[-1][2]) > _CLEARLY_MORE * sure_length(readings[0][2])]
    hu = keep(read, prediction).hu

    def find_ribs(turned: Volume) -> RibSet:
        progress(0.95, "Checking the orientation")
        return assemble(trace_pieces(predict(network, turned)), turned)

    if orientation is None and (turn := contradiction(hu, pieces, ribs, find_ribs)):
        stated = orientation_code(voxel_axes(geometry))
        raise InputError(
            f"The anatomy contradicts the header ({stated}): the patient appears {turn}, so left and right cannot be "
            "known; state the true orientation with --orientation."
        )
    if not len(ribs):
        raise InputError("No ribs were found in this scan; check that it is a CT that shows part of the chest.")
    progress(1.0, "Done")
    details = {} if hu.magnification == 1 else {"magnification": hu.magnification}
    warnings = (*read.warnings, *[_SMALL_WARNING] * bool(details), *ribs.warnings)
    return replace(ribs, geometry=geometry, model=network.id, warnings=warnings, details=details)


def _reading(
    scan: Scan, network: Model, magnification: float, progress: Progress
) -> tuple[Prediction, list[Piece], RibSet]:
    prediction = new_prediction(scan, network, magnification, part(progress, 0, 0.73))
    pieces = trace_pieces(prediction.maps, part(progress, 0.73, 1))
    progress(1, "Numbering ribs")
    ribs = assemble(pieces, prediction.hu)
    if necks := [neck[::6] for _, neck in empty_places(ribs, prediction.hu)]:
        pieces = trace_pieces(prediction.with_mirror_image(np.vstack(necks)))
        ribs = assemble(pieces, prediction.hu)
    return prediction, pieces, ribs
