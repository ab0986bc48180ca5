"""What runs inside the worker process. Nothing here imports slicer or qt."""

from __future__ import annotations

import importlib
import json
import os
import pickle
import queue
import threading
import traceback
from typing import IO, Any

import numpy as np

from riblabel import InputError
from RibLabelingLib.worker import REPLY_MARK


class Tasks:
    """The requests that the worker answers. Those that return ribs work on the image last held."""

    def __init__(self) -> None:
        self._voxels: Any = None
        self._read: Any = None

    def warm_up(self, module: str) -> None:
        importlib.import_module(module)

    def hold(self, voxels: Any) -> None:
        self._voxels, self._read = voxels, None

    def extract(self, model: str | None, orientation: str | None) -> Any:
        from riblabel import extract_ribs

        return extract_ribs(self._scan(), model=model, orientation=orientation, progress=_report)

    def trace(self, model: str | None, ribs: Any, point_lps: Any) -> Any:
        from riblabel.ct.retrace import trace_from_point

        return trace_from_point(self._scan(), ribs, point_lps, model=model)

    def snap(self, model: str | None, ribs: Any, label: str) -> Any:
        from riblabel.ct.retrace import snap_to_bone

        return snap_to_bone(self._scan(), ribs, label, model=model)

    def label(self, model: str | None, fixed: dict[str, Any] | None) -> Any:
        from riblabel import label_radiograph
        from riblabel.io.radiograph import read_radiograph

        self._read = self._read or read_radiograph(self._voxels.image())
        return label_radiograph(self._read, model=model, fixed=fixed, progress=_report)

    def _scan(self) -> Any:
        if self._read is None:
            self._read, self._voxels = self._voxels.scan(), None
        return self._read


def _reply(kind: str, **content: Any) -> None:
    print(f"\n{REPLY_MARK}{json.dumps({'kind': kind, **content})}", flush=True)


def _report(fraction: float, step: str) -> None:
    _reply("progress", fraction=float(fraction), step=step)


def _listen(pipe: IO[bytes], requests: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(pickle.load(pipe))
    except (EOFError, pickle.UnpicklingError):
        pass
    except Exception:
        traceback.print_exc()
    os._exit(0)  # at once, also in the middle of a task: Slicer has cancelled it or is gone


def _answer(tasks: Tasks, name: str, arguments: dict[str, Any]) -> None:
    from riblabel.io.ribs_json import to_dict

    try:
        if (ribs := getattr(tasks, name)(**arguments)) is not None:
            _reply("ribs", ribs=to_dict(ribs))
    except InputError as refusal:
        _reply("refused", message=str(refusal))
    except Exception:
        _reply("failed", details=traceback.format_exc())


def serve() -> None:
    # On Windows, loading a numerical library hangs while a thread reads descriptor 0, so the pipe moves away from it.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, requests), daemon=True).start()
    try:
        importlib.import_module("torch").from_numpy(np.zeros(1))  # fails if torch was built for another numpy
    except Exception:
        _reply("no torch", details=traceback.format_exc())
        threading.Event().wait()
    tasks = Tasks()
    while True:
        _answer(tasks, *requests.get())
