"""The child process that runs the networks, seen from Slicer.

Voxels travel through the child's standard input, so no copy of a scan is ever written to disk. The child keeps
torch, the model and the last image in memory, and ends as soon as that input closes.
"""

from __future__ import annotations

import contextlib
import json
import pickle
import queue
import shutil
import subprocess
import sys
import threading
from collections import deque
from pathlib import Path
from typing import Any

REPLY_MARK = "riblabel-reply "
_START = "import sys; sys.path.insert(0, sys.argv[1]); from RibLabelingLib.tasks import serve; serve()"


class Worker:
    """One running child. ``send`` never blocks; replies are collected with ``receive``."""

    def __init__(self) -> None:
        python = shutil.which("PythonSlicer") or sys.executable
        self.process = subprocess.Popen(
            [python, "-P", "-c", _START, str(Path(__file__).parents[1])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.image_key: object = None
        """Names the image that the child holds."""
        self._requests: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._replies: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def send(self, task: str, **arguments: Any) -> None:
        self._requests.put((task, arguments))

    def receive(self, timeout_s: float) -> dict[str, Any] | None:
        """The next reply, if one comes in time. In Slicer, Python threads run only while the main one waits."""
        try:
            return self._replies.get(timeout=timeout_s)
        except queue.Empty:
            return None

    def stop(self) -> None:
        # PythonSlicer is a launcher, and killing it spares the interpreter; closing the input ends that too.
        self._requests.put(None)
        self.process.kill()
        self.process.wait()
        self._writer.join(timeout=2)

    def _write(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError), self.process.stdin as pipe:  # the reader reports a child that died
            while (request := self._requests.get()) is not None:
                pickle.dump(request, pipe, protocol=5)
                pipe.flush()
                del request

    def _read(self) -> None:
        assert self.process.stdout
        output: deque[str] = deque(maxlen=40)
        with self.process.stdout as pipe:
            for line in pipe:
                text = line.decode(errors="replace")
                if text.startswith(REPLY_MARK):
                    self._replies.put(json.loads(text.removeprefix(REPLY_MARK)))
                elif text.strip():
                    output.append(text)
        self._replies.put({"kind": "died", "details": "".join(output)})
