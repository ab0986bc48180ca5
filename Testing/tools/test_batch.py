import csv
import os
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import psutil
import pytest
import SimpleITK as sitk
from distributed import LocalCluster
from filelock import FileLock

import riblabel
from riblabel import edits
from riblabel.batch import cohort
from riblabel.batch.case import Case
from riblabel.batch.job import Job
from riblabel.batch.workers import run_here, run_on_cluster
from riblabel.ct import phantom as ct_phantom
from riblabel.cxr import phantom as cxr_phantom
from riblabel.io.results import FILES
from Testing.tools.fragile_work import count_threads, crash_on_request


@pytest.fixture(scope="module")
def a_film(tmp_path_factory):
    path = tmp_path_factory.mktemp("film") / "film.png"
    sitk.WriteImage(cxr_phantom.make_phantom()[0][::2, ::2], path)
    return path


@pytest.fixture
def a_cohort(a_film, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a", "b", "c"):
        shutil.copy(a_film, tmp_path / "in" / f"{name}.png")
    return tmp_path / "in"


@pytest.fixture
def no_processes(monkeypatch):
    """Jobs run in the test's own process, which has torch loaded already."""
    monkeypatch.setattr(cohort, "run_here", lambda work, jobs, count: (work(job) for job in jobs))


def summary_of(folder):
    with (folder / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


def stamps_in(folder):
    return {path.parent.name: path.stat().st_mtime_ns for path in folder.glob("[!.]*/ribs.json")}


def test_a_hundred_cases_killed_twice_end_with_95_results_and_five_reasons(a_film, tmp_path):
    source, out = tmp_path / "Kohorte, März", tmp_path / "out"
    source.mkdir()
    for index in range(94):
        shutil.copy(a_film, source / f"{index:02}.png")
    sitk.WriteImage(ct_phantom.make_phantom()[0], tmp_path / "ct.nii")
    shutil.copy(tmp_path / "ct.nii", source / "99.nii")
    (source / "10 empty.nii.gz").touch()
    (source / "30 cut.png").write_bytes(a_film.read_bytes()[:3000])
    (source / "50 text.dcm").write_text("not an image")
    (source / "70 cut.nii").write_bytes((tmp_path / "ct.nii").read_bytes()[:9000])
    sitk.WriteImage(sitk.Image(300, 300, sitk.sitkUInt8), tmp_path / "blank.png")
    shutil.copy(tmp_path / "blank.png", source / "90 blank.png")
    command = [sys.executable, "-m", "riblabel.cli", "batch", source, "-o", out]
    early = {}
    for cases in (20, 60):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as batch:
            assert any(line.startswith(f"{cases} of 100") for line in batch.stdout)
            workers = psutil.Process(batch.pid).children()
            batch.kill()
            batch.stdout.read()  # ends once the workers have gone too
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                assert worker.status() == psutil.STATUS_ZOMBIE or not psutil.wait_procs([worker], 30)[1]
        early = stamps_in(out) | early
    assert 50 < len(early) < 95
    subprocess.run(command, check=True, capture_output=True)
    rows = summary_of(out)
    assert Counter(row["status"] for row in rows.values()) == {"done": 95, "failed": 5}
    reasons = {name: row["reason"] for name, row in rows.items() if row["status"] == "failed"}
    for reason, cause in zip(
        reasons.values(), ("empty", "truncated", "as an image", "truncated", "blank"), strict=True
    ):
        assert cause in reason
    assert early.items() <= stamps_in(out).items()
    assert {path.name for path in out.iterdir()} == {*rows.keys() - reasons, "summary.csv", "index.html", ".batch"}
    assert all({path.name for path in (out / name).iterdir()} == set(FILES) for name in rows.keys() - reasons)
    assert (rows["99"]["modality"], rows["00"]["modality"]) == ("CT", "CXR")


def jobs_named(folder, *names):
    return [Job(Case(name, Path(name)), folder) for name in names]


@pytest.mark.parametrize("workers", [1, 2])
def test_a_crashed_worker_costs_only_the_case_that_keeps_crashing_it(tmp_path, workers):
    jobs = jobs_named(tmp_path, "a", "b", "always", "once", "c")
    outcomes = {outcome.case.name: outcome for outcome in run_here(crash_on_request, jobs, workers)}
    assert [name for name, outcome in outcomes.items() if outcome.status != "done"] == ["always"]
    assert len(outcomes) == 5 and "stopped" in outcomes["always"].reason
    assert (outcomes["a"].reason == outcomes["b"].reason != str(os.getpid())) == (workers == 1)


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs a system that can grant some of its cores")
def test_workers_share_the_cores_that_are_granted_and_not_all_of_the_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "512")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    threads = [int(outcome.reason) for outcome in run_here(count_threads, jobs_named(tmp_path, "a", "b"), 2)]
    assert 2 <= sum(threads) <= max(len(os.sched_getaffinity(0)), 2)


def local_cluster(**options):
    return LocalCluster(n_workers=1, host="127.0.0.1", protocol="tcp://", dashboard_address=None, **options)


def test_a_dask_cluster_gives_the_same_results(run, a_cohort, tmp_path):
    (a_cohort / "bad.png").touch()
    with local_cluster(processes=False, threads_per_worker=2) as cluster:
        assert run("batch", a_cohort, "-o", tmp_path / "out", "--scheduler", cluster.scheduler_address)[0] == 0
    assert [row["status"] for row in summary_of(tmp_path / "out").values()] == ["done", "done", "failed", "done"]
    alone, there = riblabel.label_radiograph(a_cohort / "c.png"), riblabel.load(tmp_path / "out" / "c")
    assert there.labels == alone.labels and abs(there.ribs[0].points - alone.ribs[0].points).max() < 0.01


def test_a_crash_on_a_cluster_costs_only_its_own_case(tmp_path):
    with local_cluster(threads_per_worker=1, scheduler_kwargs={"allowed_failures": 0}) as cluster:
        outcomes = list(
            run_on_cluster(crash_on_request, jobs_named(tmp_path, "a", "always", "b"), cluster.scheduler_address)
        )
    assert {outcome.case.name: outcome.status for outcome in outcomes} == {"a": "done", "always": "failed", "b": "done"}


def test_a_corrected_result_survives_even_overwrite(run, a_cohort, no_processes, tmp_path):
    out = tmp_path / "out"
    run("batch", a_cohort, "-o", out)
    ribs = riblabel.load(out / "a")
    edits.delete(ribs, ribs.labels[0]).save(out / "a" / "ribs.json")
    (out / "b" / "ribs.mrk.json").write_text("saved from Slicer")
    before = stamps_in(out)
    assert run("batch", a_cohort, "-o", out, "--overwrite")[0] == 0
    assert [name for name, stamp in stamps_in(out).items() if stamp != before[name]] == ["c"]
    assert [row["status"] for row in summary_of(out).values()] == ["corrected", "corrected", "done"]
    assert int(summary_of(out)["a"]["left_ribs"]) == len(ribs.on_side("left")) - 1


def test_another_inputs_result_is_not_passed_off_as_this_ones(run, a_cohort, no_processes, tmp_path):
    run("batch", a_cohort, "-o", tmp_path / "out")
    moved = a_cohort.rename(tmp_path / "moved")
    sitk.WriteImage(cxr_phantom.make_phantom(seed=1)[0], moved / "b.png")
    run("batch", moved, "-o", tmp_path / "out")
    rows = summary_of(tmp_path / "out")
    assert [row["status"] for row in rows.values()] == ["done", "failed", "done"]
    assert "another input" in rows["b"]["reason"]


def test_an_interrupted_batch_reports_what_is_pending(a_cohort, no_processes, tmp_path):
    def stop(fraction, step):
        if fraction:
            raise riblabel.Cancelled

    with pytest.raises(riblabel.Cancelled):
        cohort.run_batch(a_cohort, tmp_path / "out", progress=stop)
    assert [row["status"] for row in summary_of(tmp_path / "out").values()] == ["done", "pending", "pending"]


def test_a_folder_in_use_or_with_a_strangers_summary_is_refused(run, a_cohort, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    assert run("batch", a_cohort, "-o", tmp_path)[0] == 3 and (tmp_path / "summary.csv").read_text() == "mine"
    with FileLock(tmp_path / "out" / ".batch" / "lock"):
        status, said = run("batch", a_cohort, "-o", tmp_path / "out")
    assert status == 3 and "Another batch" in said


def test_the_gallery_puts_doubtful_cases_first_and_shows_text_as_text(run, a_cohort, no_processes, tmp_path):
    out = tmp_path / "out"
    (a_cohort / "list.csv").write_text("case,path\na,a.png\nb ü,b.png\nc,c.png\n-1,<script>.png\n", encoding="utf-8")
    run("batch", a_cohort / "list.csv", "-o", out)
    for name, confidence in (("a", 1.0), ("b ü", 0.7), ("c", 0.2)):
        ribs = riblabel.load(out / name)
        ribs = replace(ribs, ribs=tuple(replace(rib, confidence=confidence) for rib in ribs), absent={})
        replace(ribs, warnings=("<script>",) * (confidence < 1)).save(out / name / "ribs.json")
    run("batch", a_cohort / "list.csv", "-o", out)
    tags, page = [], HTMLParser()
    page.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    page.feed((out / "index.html").read_text("utf-8"))
    pictures = [out / unquote(attributes["src"]) for tag, attributes in tags if tag == "img"]
    assert [path.parent.name for path in pictures if path.is_file()] == ["c", "b ü", "a"]
    assert "script" not in dict(tags)
    assert "does not exist" in summary_of(out)["'-1"]["reason"]
