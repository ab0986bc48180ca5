"""Runs a network on a volume in the worker and puts the ribs into the scene."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from slicer.i18n import tr as _

from riblabel import Cancelled, InputError
from riblabel.io import ribs_json
from riblabel.revision import is_corrected
from riblabel.ribs import RibSet
from RibLabelingLib import volumes
from RibLabelingLib.result import Results
from RibLabelingLib.voxels import Voxels
from RibLabelingLib.worker import Worker


class WorkerError(RuntimeError):
    """The worker failed for a reason other than the input; ``details`` is what it printed."""

    def __init__(self, message: str, details: str) -> None:
        super().__init__(message)
        self.details = details


class Job:
    """Work in progress. Call ``poll`` from a timer, or ``wait`` in a script."""

    def __init__(self, worker: Worker, volume: Any, finish: Callable[[RibSet], RibSet]) -> None:
        self.volume = volume
        self.running = True
        self.fraction, self.step = 0.0, ""
        self._worker, self._finish = worker, finish

    def poll(self, timeout_s: float = 0.01) -> RibSet | None:
        """The ribs, once they are in the scene. Raises ``InputError``, ``WorkerError`` or ``Cancelled``."""
        if not volumes.is_present(self.volume):
            self.cancel()
        if not self.running:
            raise Cancelled
        while (reply := self._worker.receive(timeout_s)) and reply["kind"] == "progress":
            self.fraction, self.step, timeout_s = reply["fraction"], reply["step"], 0
        if reply is None:
            return None
        self.running = False
        if reply["kind"] == "ribs":
            return self._finish(ribs_json.from_dict(reply["ribs"]))
        if reply["kind"] == "refused":
            raise InputError(reply["message"])
        self._worker.stop()
        logging.error(reply["details"])
        raise WorkerError(_failure(reply["kind"]), reply["details"])

    def wait(self) -> RibSet:
        while (ribs := self.poll(0.1)) is None:
            pass
        return ribs

    def cancel(self) -> None:
        if self.running:
            self.running = False
            self._worker.stop()


class Jobs:
    """One job at a time, on a worker that stays warm between them."""

    def __init__(self, results: Results, module: str, voxels_of: Callable[[Any], Voxels] = volumes.voxels_of) -> None:
        self.worker: Worker | None = None
        self.current: Job | None = None
        self._results, self._module, self._voxels_of = results, module, voxels_of

    def warm_up(self) -> Worker:
        """Start the worker, so that it imports torch while the user still chooses an image."""
        if self.worker is None or not self.worker.alive:
            self.worker = Worker()
            self.worker.send("warm_up", module=self._module)
        return self.worker

    def start(self, volume: Any, task: str, adapt: Callable[[RibSet], RibSet] = replace, **arguments: Any) -> Job:
        """Run one of ``tasks.Tasks``; its ribs, passed through ``adapt``, become the volume's result."""
        if self.current and self.current.running:
            raise InputError(_("A run is still in progress; wait for it or cancel it."))
        volumes.check_usable(volume)
        key, before = volumes.content_key(volume), self._ribs_of(volume)
        worker = self.warm_up()
        if worker.image_key != key:
            voxels = self._voxels_of(volume)
            worker.send("hold", voxels=replace(voxels, array=voxels.array.copy()))  # Slicer may free its own
            worker.image_key = key
        worker.send(task, **arguments)

        def finish(ribs: RibSet) -> RibSet:
            if volumes.content_key(volume) != key or self._ribs_of(volume) is not before:
                raise InputError(_("The image or its ribs were changed during the run and are kept; try again."))
            return self._results.put(volume, adapt(ribs))

        self.current = Job(worker, volume, finish)
        return self.current

    def _ribs_of(self, volume: Any) -> RibSet | None:
        result = self._results.of(volume)
        return None if result is None else result.ribs

    def has_corrections(self, volume: Any) -> bool:
        ribs = self._ribs_of(volume)
        return ribs is not None and is_corrected(ribs)

    def protect_corrections(self, volume: Any, discard: bool) -> None:
        if not discard and self.has_corrections(volume):
            raise InputError(_("This image has corrected ribs; pass discard_corrections=True to replace them."))

    def forget_image(self) -> None:
        """Stop work on the image that the worker holds, and have it drop its copy."""
        if self.current:
            self.current.cancel()
        self.current = None
        if self.worker and self.worker.alive and self.worker.image_key:
            self.worker.send("hold", voxels=None)
            self.worker.image_key = None

    def close(self) -> None:
        self.forget_image()
        if self.worker:
            self.worker.stop()


def _failure(kind: str) -> str:
    if kind == "no torch":
        return _(
            "PyTorch cannot be loaded. Open the PyTorch Utils module, click Uninstall PyTorch, restart Slicer, "
            "and try again to install it anew."
        )
    if kind == "died":
        return _("The worker process stopped, most likely for lack of memory. Close other programs or crop the image.")
    return _("The run failed with an unexpected error. Please report it with the details below.")
