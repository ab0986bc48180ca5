"""Running jobs in worker processes, here or on a Dask cluster, so that a crash costs only its own case."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from riblabel.batch.job import Job, Outcome
from riblabel.errors import InputError

type Work = Callable[[Job], Outcome]
_CRASHED = "The worker stopped again and again on this case, perhaps for lack of memory; run it alone to see more."
_TRIES = 2
_CONNECT_SECONDS = 10


def run_here(work: Work, jobs: Sequence[Job], count: int) -> Generator[Outcome, None, None]:
    """Outcomes as they come. A worker lives for the whole batch, and so loads each model once."""
    waiting = deque((job, 1) for job in jobs)
    workers: list[_Worker] = []
    count = min(count, len(jobs))
    try:
        while waiting or any(worker.task for worker in workers):
            while waiting and len(workers) < count:
                workers.append(_Worker(work, count))
            for worker in workers:
                if waiting and not worker.task:
                    worker.start(*waiting.popleft())
            busy = {worker.pipe: (worker, *worker.task) for worker in workers if worker.task}
            ready: list[Any] = wait(list(busy))
            for worker, job, attempt in (busy[pipe] for pipe in ready):
                if outcome := worker.finish():
                    yield outcome
                    continue
                workers.remove(worker)
                worker.stop()
                if attempt < _TRIES:
                    waiting.appendleft((job, attempt + 1))
                else:
                    yield Outcome(job.case, "failed", _CRASHED)
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    def __init__(self, work: Work, count: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.task: tuple[Job, int] | None = None
        self._process = context.Process(target=_serve, args=(work, theirs, count), daemon=True)
        self._process.start()
        theirs.close()

    def start(self, job: Job, attempt: int) -> None:
        self.task = (job, attempt)
        with suppress(OSError):  # a worker that has died shows in ``finish``
            self.pipe.send(job)

    def finish(self) -> Outcome | None:
        self.task = None
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return None

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()
        self.pipe.close()


def _serve(work: Work, pipe: Connection, count: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    if count > 1:
        import joblib

        # Read by torch and ITK when the first case imports them. A cluster may grant only some of the cores.
        for name in ("OMP_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"):
            os.environ.setdefault(name, str(max(joblib.cpu_count() // count, 1)))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(work(pipe.recv()))


def _end_with_parent() -> None:
    """A killed batch must leave nothing behind that still writes while it is resumed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def run_on_cluster(work: Work, jobs: Sequence[Job], address: str) -> Generator[Outcome, None, None]:
    """Outcomes as they come. The workers need riblabel, and the same paths as this machine."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask; install it with `pip install riblabel[dask]`.") from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"No Dask scheduler answers at {address}; check the address and that it runs.") from None
    with client:
        # Dask blames every job that a crashed worker held, so those it gives up on are tried again one by one.
        rounds = deque([list(jobs)])
        while rounds:
            together = rounds.popleft()
            futures = {client.submit(work, job, pure=False): job for job in together}
            for future in as_completed(futures, loop=client.loop):
                job = futures[future]
                try:
                    yield future.result()
                except KilledWorker:
                    if len(together) > 1:
                        rounds.append([job])
                    else:
                        yield Outcome(job.case, "failed", _CRASHED)
                except Exception as error:
                    raise InputError(
                        f"The cluster could not run a case ({type(error).__name__}); check that it is up and that "
                        "its workers have this release of riblabel, then run the batch again."
                    ) from error
