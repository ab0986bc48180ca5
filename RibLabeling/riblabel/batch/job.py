"""One case of a batch, as a worker does it."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from riblabel.batch import receipts
from riblabel.batch.case import Case
from riblabel.cases import process_ct, process_radiograph
from riblabel.errors import InputError
from riblabel.io import ribs_json
from riblabel.io.results import MARKUPS, RIBS
from riblabel.revision import is_corrected
from riblabel.ribs import SIDES, RibSet

type Status = Literal["done", "corrected", "failed", "pending"]

# A Dask worker may run several jobs on threads; they share one model, and each uses every core.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Job:
    case: Case
    output: Path
    overwrite: bool = False
    models: Mapping[str, Path | None] = field(default_factory=dict)
    """By modality; the shipped model where there is none."""
    device: str | None = None


@dataclass(frozen=True)
class Findings:
    """What the summary and the gallery show of a result."""

    modality: str
    counts: tuple[int, ...]
    """Left, then right."""
    doubtful: tuple[str, ...]
    not_found: tuple[str, ...]
    lowest_confidence: float | None
    anchor: str
    warnings: tuple[str, ...]
    model: str
    needs_review: bool


@dataclass(frozen=True)
class Outcome:
    case: Case
    status: Status
    reason: str = ""
    findings: Findings | None = None
    kept: bool = False
    """The result was there before this run."""


def do_job(job: Job) -> Outcome:
    """Whatever goes wrong with the case becomes its reason."""
    try:
        with _ONE_AT_A_TIME:
            return _existing(job) or _process(job)
    except InputError as error:
        return Outcome(job.case, "failed", str(error))
    except Exception as error:
        # An unforeseen error's own words are left out, since they could quote a header.
        cause = f"{type(error).__name__}: {error.strerror}" if isinstance(error, OSError) else type(error).__name__
        return Outcome(job.case, "failed", f"The case ended with an error ({cause}); run it alone to see more.")


def _existing(job: Job) -> Outcome | None:
    """The outcome, if the case has a result that stays."""
    folder = job.output / job.case.name
    receipt, files = receipts.read_receipt(folder), receipts.file_checksums(folder)
    if RIBS not in files:
        if MARKUPS in files and (not receipt or receipt.get(MARKUPS, files[MARKUPS]) != files[MARKUPS]):
            raise InputError(f"{folder} holds markups that may be corrected but no {RIBS}; move them away first.")
        return None
    ribs = ribs_json.load(folder)
    corrected = is_corrected(ribs) or any(receipt.get(name, checksum) != checksum for name, checksum in files.items())
    if job.overwrite and not corrected:
        return None
    source = receipts.input_checksum(job.case)
    if source and receipt.get("input", source) != source:
        remedy = "it is corrected, so move it away" if corrected else "pass --overwrite"
        raise InputError(f"The result in {folder} was made from another input; {remedy} or use another folder.")
    if RIBS not in receipt:
        _leave_receipt(job)
    return Outcome(job.case, "corrected" if corrected else "done", findings=_findings(ribs), kept=True)


def _process(job: Job) -> Outcome:
    from riblabel.io import kinds

    case, folder = job.case, job.output / job.case.name
    modality = case.modality or kinds.modality_of(case.path)
    if modality is None:
        kinds.format_of(case.path)  # refuses with the cause
    # Whatever lies in the folder by now has been found free to replace.
    overwrite = folder.exists()
    if receipt := receipts.read_receipt(folder):
        # Were the batch killed just after writing, new files under old checksums would read as a correction.
        receipts.write_receipt(folder, {name: value for name, value in receipt.items() if name == "input"})
    model = job.models.get(modality or "CT")
    if modality == "CXR":
        ribs = process_radiograph(
            case.path, folder, overwrite=overwrite, spacing=case.spacing, model=model, device=job.device
        )
    else:
        ribs = process_ct(
            case.path,
            folder,
            overwrite=overwrite,
            series=case.series,
            orientation=case.orientation,
            model=model,
            device=job.device,
        )
    _leave_receipt(job)
    return Outcome(case, "done", findings=_findings(ribs))


def _leave_receipt(job: Job) -> None:
    folder, source = job.output / job.case.name, receipts.input_checksum(job.case)
    receipts.write_receipt(folder, receipts.file_checksums(folder) | ({"input": source} if source else {}))


def _findings(ribs: RibSet) -> Findings:
    findings = Findings(
        modality=ribs.modality,
        counts=tuple(len(ribs.on_side(side)) for side in SIDES),
        doubtful=tuple(rib.label for rib in ribs if rib.doubtful),
        not_found=tuple(label for label, reason in ribs.absent.items() if reason == "not found"),
        lowest_confidence=min((round(float(rib.confidence), 3) for rib in ribs), default=None),
        anchor=ribs.anchor,
        warnings=ribs.warnings,
        model=ribs.model,
        needs_review=False,
    )
    flagged = findings.doubtful or findings.not_found or findings.warnings
    return replace(findings, needs_review=bool(flagged) and not all(rib.reviewed for rib in ribs))
