"""The CT method from end to end."""

from __future__ import annotations

import os
from dataclasses import replace

import SimpleITK as sitk

from riblabel.ct.cage import assemble
from riblabel.ct.inference import predict
from riblabel.ct.model import load_model
from riblabel.ct.orientation_check import contradiction
from riblabel.ct.predictions import new_prediction
from riblabel.ct.tracing import trace_pieces
from riblabel.ct.volume import Volume
from riblabel.errors import InputError
from riblabel.grid import geometry_of, voxel_axes
from riblabel.io.placement import orientation_code
from riblabel.io.scan import Scan, read_scan
from riblabel.progress import Progress, part, silent
from riblabel.ribs import RibSet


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
    hu, geometry = read.volume, geometry_of(read.image)
    maps = new_prediction(read, network, part(progress, 0.2, 0.75)).maps
    pieces = trace_pieces(maps, part(progress, 0.75, 0.95))
    progress(0.95, "Numbering ribs")
    ribs = assemble(pieces, hu)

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
    return replace(ribs, geometry=geometry, model=network.id, warnings=(*read.warnings, *ribs.warnings))
