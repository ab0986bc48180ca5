"""Work for a batch's workers that ends or describes their process. They import this module."""

import os

from riblabel.batch.job import Outcome


def crash_on_request(job):
    """The case "always" crashes its worker every time, "once" the first time. The reason is the worker's id."""
    tried = job.output / job.case.name
    if job.case.name == "always" or (job.case.name == "once" and not tried.exists()):
        tried.touch()
        os._exit(9)
    return Outcome(job.case, "done", str(os.getpid()))


def count_threads(job):
    return Outcome(job.case, "done", os.environ["OMP_NUM_THREADS"])
