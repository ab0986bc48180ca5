"""The cases that lie in a folder, at any depth."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from riblabel.batch.case import IMAGE_SUFFIX, Case, named_after_paths
from riblabel.errors import InputError
from riblabel.io.dicom import files as dicom
from riblabel.io.refusals import reading
from riblabel.io.results import FILES, RIBS


def find_cases(root: Path, *, skip: Path) -> list[Case]:
    """Each volume, picture, zip and DICOM radiograph is a case, and so is each DICOM CT study.

    Other files are passed over, as are hidden ones, results, and the folder ``skip``.
    """
    root = root.resolve()
    paths: list[Path] = []
    studies: dict[Path, str] = {}
    with warnings.catch_warnings(action="ignore"):  # pydicom's warnings quote header values
        for folder, files in _walk(root, skip.resolve()):
            single, study = _sort_out(files)
            paths += single
            if study is not None:
                studies[folder] = study or str(folder)
    paths += _study_folders(studies)
    return named_after_paths([Case("", path) for path in sorted(paths)], root)


def _walk(root: Path, skip: Path) -> Iterator[tuple[Path, list[Path]]]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} may not be read, so cases could be missed; check its permissions.")

    seen = {skip, *root.parents}
    for parent, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        seen.add(Path(parent).resolve())
        visible = (name for name in sorted(folders) if not name.startswith((".", "__MACOSX", "$RECYCLE", "lost+found")))
        folders[:] = [name for name in visible if Path(parent, name).resolve() not in seen]
        ours = FILES if RIBS in names else ()
        yield Path(parent), [Path(parent, name) for name in names if name[0] != "." and name not in ours]


def _sort_out(files: list[Path]) -> tuple[list[Path], str | None]:
    """The files of one folder that are cases by themselves, and the study of its CT slices if it has any."""
    single, unknown, broken = [], [], []
    for file in files:
        suffix = IMAGE_SUFFIX.search(file.name)
        if suffix and suffix[1].lower() not in ("dcm", "dicom", "ima"):
            single.append(file)
        elif file.is_file():
            unknown.append(file)
    # Radiographs and multi-frame volumes are larger than slices, so the first slice ends the search.
    for file in sorted(unknown, key=lambda file: (-file.stat().st_size, file)):
        try:
            with reading(file):
                header = dicom.File(file).header()
                modality = dicom.modality(header) if header else ""
                if header and modality == "CT" and int(header.get("NumberOfFrames") or 1) == 1:
                    return single, str(header.get("StudyInstanceUID") or "")
                if header and (modality == "CT" or dicom.is_radiograph(header)):
                    single.append(file)
                elif header and modality:
                    # Another kind of scan: its folder is one case, to be refused with the cause.
                    broken.append(file.parent if len(unknown) > 1 else file)
                elif not header and IMAGE_SUFFIX.search(file.name):
                    broken.append(file)
        except InputError:
            broken.append(file)
    return single + list(dict.fromkeys(broken)), None


def _study_folders(studies: dict[Path, str]) -> Iterator[Path]:
    """For each study the folder that holds all its series, unless that holds another study too."""
    folders = defaultdict(list)
    for folder, study in studies.items():
        folders[study].append(folder)
    for study, own in folders.items():
        common = Path(os.path.commonpath(own))
        shared = len(own) > 1 and any(studies[other] != study and other.is_relative_to(common) for other in studies)
        yield from own if shared else [common]
