"""Work for a batch's workers that ends their process. It has a module of its own, since they import it."""

import os

from riblabel.batch.job import Outcome


def crash_on_request(job):
    """The case "always" crashes its worker every time, "once" the first time. The reason is the worker's id."""
    tried = job.output / job.case.name
    if job.case.name == "always" or (job.case.name == "once" and not tried.exists()):
        tried.touch()
        os._exit(9)
    return Outcome(job.case, "done", str(os.getpid()))
