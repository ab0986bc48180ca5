"""A batch from its folder or list to its results, summary and gallery."""

from __future__ import annotations

import os
import shutil
from contextlib import AbstractContextManager, closing
from fnmatch import fnmatch
from pathlib import Path

from filelock import FileLock, Timeout

from riblabel.batch import receipts
from riblabel.batch.case import GALLERY, IMAGE_SUFFIX, SUMMARY, Case
from riblabel.batch.gallery import write_gallery
from riblabel.batch.job import Job, Outcome, do_job
from riblabel.batch.summary import write_summary
from riblabel.batch.workers import run_here, run_on_cluster
from riblabel.errors import InputError
from riblabel.io.atomic import DRAFT_PREFIX
from riblabel.io.export import check_free, writing
from riblabel.progress import Progress, silent

type PathLike = str | os.PathLike[str]


def run_batch(
    source: PathLike,
    output: PathLike,
    *,
    include: str | None = None,
    overwrite: bool = False,
    workers: int = 2,
    scheduler: str | None = None,
    ct_model: PathLike | None = None,
    cxr_model: PathLike | None = None,
    device: str | None = None,
    progress: Progress = silent,
) -> list[Outcome]:
    """Process every case that has no result yet and return the outcomes of all, in the cohort's order.

    ``overwrite`` makes existing results anew, except corrected ones. Call it under ``if __name__ == "__main__"``,
    since it starts processes.
    """
    folder = Path(output).resolve()
    cases = _cases(Path(source), folder, include)
    models = {name: Path(path).resolve() for name, path in (("CT", ct_model), ("CXR", cxr_model)) if path}
    for path in models.values():
        if not path.is_file():
            raise InputError(f"The model {path} does not exist; check the path.")
    jobs = [Job(case, folder, overwrite, models, device) for case in cases]
    outcomes = {case.name: Outcome(case, "pending", "The batch was stopped before this case.") for case in cases}
    with writing(folder), _claim(folder, overwrite):
        _remove_drafts(folder)
        try:
            progress(0, f"0 of {len(jobs)}")
            arriving = run_on_cluster(do_job, jobs, scheduler) if scheduler else run_here(do_job, jobs, workers)
            failed = 0
            with closing(arriving):
                for finished, outcome in enumerate(arriving, 1):
                    outcomes[outcome.case.name] = outcome
                    failed += outcome.status == "failed"
                    progress(finished / len(jobs), f"{finished} of {len(jobs)}, {failed} failed")
        finally:
            _remove_drafts(folder)
            if any(outcome.status != "pending" for outcome in outcomes.values()):
                write_gallery(list(outcomes.values()), folder / GALLERY)
                write_summary(list(outcomes.values()), folder / SUMMARY)
    return list(outcomes.values())


def _cases(source: Path, output: Path, include: str | None) -> list[Case]:
    if source.resolve() in (output / SUMMARY, output):
        raise InputError(f"The batch would write into {source}, its own input; give another folder with -o.")
    if source.is_dir():
        from riblabel.batch.case_folder import find_cases

        cases = find_cases(source, skip=output)
    elif IMAGE_SUFFIX.search(source.name):
        raise InputError(f"{source} is one case, not a folder or a list; use `riblabel ct` or `riblabel cxr` for it.")
    else:
        from riblabel.batch.case_list import read_cases

        cases = read_cases(source)
    if include:
        cases = [case for case in cases if fnmatch(case.path.name, include)]
    if not cases:
        named = f" named like {include}" if include else ""
        raise InputError(f"{source} holds no CT or radiograph{named}; check the path.")
    return cases


def _claim(folder: Path, overwrite: bool) -> AbstractContextManager[object]:
    """Keeps a second batch out of the folder. The system lets go of the lock when a batch is killed."""
    own = folder / receipts.FOLDER
    if not own.is_dir():
        for name in (SUMMARY, GALLERY):
            check_free(folder / name, overwrite=overwrite)
    own.mkdir(parents=True, exist_ok=True)
    try:
        return FileLock(own / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another batch is writing to {folder}; wait for it or use another folder.") from None


def _remove_drafts(folder: Path) -> None:
    """What a killed worker was writing."""
    for draft in [*folder.glob(f"{DRAFT_PREFIX}*"), *folder.glob(f"*/{DRAFT_PREFIX}*")]:
        shutil.rmtree(draft, ignore_errors=True)
