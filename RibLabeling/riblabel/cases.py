"""One case from its file to its result folder, as ``riblabel ct``, ``cxr`` and ``batch`` do it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from riblabel.io.results import check_destination, write_result
from riblabel.progress import Progress, part, silent

if TYPE_CHECKING:
    from riblabel.ribs import RibSet


def process_ct(
    scan: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    series: str | int | None = None,
    orientation: str | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> RibSet:
    """Extract the ribs of a CT and write the result; ``details["input"]`` says what was read."""
    check_destination(folder, overwrite=overwrite)
    progress(0, "Reading the scan")
    from riblabel.io.scan import read_scan

    with _importing_torch():
        read = read_scan(scan, series=series, orientation=orientation)
        hu = read.volume
    from riblabel.ct.extract import extract_ribs
    from riblabel.ct.overview import render_overview

    ribs = extract_ribs(read, model=model, device=device, orientation=orientation, progress=part(progress, 0.3, 0.9))
    ribs = replace(ribs, details={**ribs.details, "input": read.description})
    progress(0.9, "Writing the result")
    write_result(ribs, render_overview(hu, ribs), folder, overwrite=overwrite)
    return ribs


def process_radiograph(
    image: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    spacing: float | None = None,
    model: str | os.PathLike[str] | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> RibSet:
    """Label the ribs of a radiograph and write the result; ``details["input"]`` says what was read."""
    check_destination(folder, overwrite=overwrite)
    progress(0, "Reading the image")
    from riblabel.io.radiograph import read_radiograph

    with _importing_torch():
        read = read_radiograph(image, spacing=spacing)
    from riblabel.cxr.label import label_radiograph
    from riblabel.cxr.overview import render_overview

    ribs = label_radiograph(read, model=model, device=device, progress=part(progress, 0.7, 0.9))
    ribs = replace(ribs, details={**ribs.details, "input": read.description})
    progress(0.9, "Writing the result")
    write_result(ribs, render_overview(read, ribs), folder, overwrite=overwrite)
    return ribs


@contextmanager
def _importing_torch() -> Iterator[None]:
    """Import torch while the block runs. A refusal in the block does not wait for it."""
    pool = ThreadPoolExecutor(1)
    imported = pool.submit(import_module, "torch")
    pool.shutdown(wait=False)
    yield
    imported.result()
