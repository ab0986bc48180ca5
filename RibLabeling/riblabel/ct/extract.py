"""The CT method from end to end."""

from __future__ import annotations

import os
from dataclasses import replace

import SimpleITK as sitk

from riblabel.ct.cage import assemble
from riblabel.ct.inference import predict
from riblabel.ct.model import load_model
from riblabel.ct.preprocess import resample
from riblabel.ct.tracing import trace_pieces
from riblabel.errors import InputError
from riblabel.io.scan import Scan, read_scan
from riblabel.progress import Progress, part, silent
from riblabel.ribs import Geometry, RibSet


def extract_ribs(
    scan: str | os.PathLike[str] | sitk.Image | Scan,
    *,
    model: str | os.PathLike[str] | None = None,
    device: str | None = None,
    progress: Progress = silent,
    series: str | None = None,
    orientation: str | None = None,
) -> RibSet:
    """The numbered rib centerlines of a CT scan, in its physical space (LPS mm)."""
    progress(0.0, "Reading the scan")
    network = load_model(model, device)
    read = read_scan(scan, series=series, orientation=orientation)
    image = read.image
    progress(0.1, "Resampling")
    hu = resample(image)
    maps = predict(network, hu, part(progress, 0.2, 0.75))
    pieces = trace_pieces(maps, part(progress, 0.75, 0.95))
    progress(0.95, "Numbering ribs")
    ribs = assemble(pieces, hu)
    if not len(ribs):
        raise InputError("No ribs were found in this scan; check that it is a CT that shows part of the chest.")
    progress(1.0, "Done")
    geometry = Geometry(image.GetSize(), image.GetSpacing(), image.GetOrigin(), image.GetDirection())
    return replace(ribs, geometry=geometry, model=network.id, warnings=(*read.warnings, *ribs.warnings))
