"""Every format that a result is exported to or imported from."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from riblabel.errors import InputError

if TYPE_CHECKING:
    from riblabel.ribs import Geometry, RibSet


@dataclass(frozen=True)
class Format:
    title: str
    file_name: str
    """The default name. It has no suffix where the export is a folder."""
    suffixes: tuple[str, ...]
    modalities: tuple[str, ...] = ("CT", "CXR")
    needs_scan: bool = False


FORMATS = {
    "json": Format("Result (ribs.json)", "ribs.json", (".json",)),
    "markups": Format("Slicer markups", "ribs.mrk.json", (".mrk.json",)),
    "measurements": Format("CSV, one row a rib", "ribs.csv", (".csv",)),
    "points": Format("CSV, one row a point", "rib_points.csv", (".csv",)),
    "vtk": Format("VTK polydata", "ribs.vtk", (".vtk",)),
    "labelmap": Format("Label map", "rib_tubes.nii.gz", (".nii.gz", ".nii", ".nrrd", ".mha"), ("CT",)),
    "segmentation": Format("Slicer segmentation", "ribs.seg.nrrd", (".seg.nrrd",), ("CT",)),
    "training": Format("Training case", "training_case", (), needs_scan=True),
}


def export(ribs: RibSet, name: str, path: str | os.PathLike[str], *, scan: Any = None, overwrite: bool = False) -> None:
    """Write the result in one of ``FORMATS``, whole or not at all.

    ``scan`` is the result's CT or radiograph, as a path, a SimpleITK image or already read. A training case needs
    it, and so do label maps of a result that does not state its grid.
    """
    path = Path(path)
    check_export(ribs, name, path, has_scan=scan is not None, overwrite=overwrite)
    image = None if scan is None else matching_image(ribs, scan)
    with writing(path):
        _write(ribs, name, path, image)


def check_export(ribs: RibSet, name: str, path: Path, *, has_scan: bool, overwrite: bool) -> None:
    """Refuse an export that cannot be made, before anything is written."""
    if name not in FORMATS:
        raise InputError(f"There is no format {name!r}; choose one of {', '.join(FORMATS)}.")
    kind = FORMATS[name]
    if not len(ribs):
        raise InputError("The result holds no ribs, so there is nothing to export.")
    if ribs.modality not in kind.modalities:
        raise InputError(f"The format {name} is only for CT results; choose another format.")
    if needs_scan(ribs, name) and not has_scan:
        raise InputError(f"The format {name} needs the image that the result was made from; give it with --scan.")
    if kind.suffixes and not path.name.lower().endswith(kind.suffixes):
        raise InputError(f"{path.name} is no name for the format {name}; end it with {' or '.join(kind.suffixes)}.")
    for file in [path] if kind.suffixes else [path / name for name in ("ribs.json", "ct.nii.gz", "image.png")]:
        check_free(file, overwrite=overwrite)


def needs_scan(ribs: RibSet, name: str) -> bool:
    return FORMATS[name].needs_scan or (name in ("labelmap", "segmentation") and ribs.geometry is None)


def check_free(path: Path, *, overwrite: bool) -> None:
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} exists already; choose another name or pass --overwrite.")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a refusal."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} could not be written ({error.strerror or error}); free some space, close it or use another name."
        ) from error


def matching_image(ribs: RibSet, scan: Any, *, series: str | None = None, orientation: str | None = None) -> Any:
    """The result's own image, read: a ``Scan`` or a ``Radiograph``. Any other image is refused."""
    from riblabel.grid import check_same_grid, geometry_of

    if ribs.modality == "CXR":
        from riblabel.io.radiograph import read_radiograph

        radiograph = read_radiograph(scan)
        check_same_grid(ribs, radiograph.geometry)
        return radiograph
    from riblabel.io.scan import read_scan

    read = read_scan(scan, series=series, orientation=orientation)
    check_same_grid(ribs, geometry_of(read.image))
    return read


def read_result(*paths: str | os.PathLike[str], radiograph: Geometry | None = None) -> RibSet:
    """A result folder, a ``ribs.json``, or one or more ``.mrk.json`` files (see ``markups_json.load``)."""
    from riblabel.io import markups_json, ribs_json

    if all(Path(path).name.lower().endswith(".mrk.json") for path in paths):
        return markups_json.load(*paths, radiograph=radiograph)
    if len(paths) > 1:
        raise InputError("Only .mrk.json files can be read together; give one ribs.json or one result folder.")
    return ribs_json.load(paths[0])


def _write(ribs: RibSet, name: str, path: Path, read: Any) -> None:
    from riblabel.grid import geometry_of
    from riblabel.io import export_tables, markups_json, polydata, ribs_json

    image = read.image if read and ribs.modality == "CT" else read
    if name == "training":
        from riblabel.io.training_case import write_case

        write_case(ribs, image, path)
    elif name in ("labelmap", "segmentation"):
        from riblabel.io.export_volume import write_volume
        from riblabel.io.label_map import label_map, write_segmentation

        geometry = ribs.geometry if ribs.geometry and image is None else geometry_of(image)
        if name == "labelmap":
            write_volume(label_map(ribs, geometry), path)
        else:
            write_segmentation(ribs, geometry, path)
    else:
        writers: dict[str, Callable[[RibSet, Path], None]] = {
            "json": ribs_json.save,
            "markups": markups_json.save,
            "measurements": export_tables.write_measurements,
            "points": export_tables.write_points,
            "vtk": polydata.write_polydata,
        }
        writers[name](ribs, path)
