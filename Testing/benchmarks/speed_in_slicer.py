"""The rows of `make bench` that need Slicer's Python."""

import sys
from pathlib import Path

from riblabel import edits
from Testing.benchmarks.speed import row, seconds
from Testing.slicer_standin import application


def main(path, folder, baseline, in_memory):
    application.install()
    application.start_scene(folder)
    from RibLabeling import RibLabelingLogic

    volume, logic = application.load_volume(path), RibLabelingLogic()
    click = seconds(lambda: logic.extract(volume).wait(), before=logic.forget_image)
    row("A second click in Slicer, voxels sent anew", click, f"{baseline / click:.0f} x", "55 x")
    result = logic.results.of(volume)
    point = result.ribs["L6"].points[100]
    trace = seconds(lambda: logic.trace(volume, point).wait(), before=lambda: result.edit(edits.delete, "L6"))
    cage, angles = logic.unfold(volume), iter(range(5, 360, 5))
    turn = seconds(lambda: cage.picture(next(angles)))
    logic.close()
    for work, time_s in (("Tracing from a click in Slicer", trace), ("Turning the unfolded view", turn)):
        row(work, time_s, f"{time_s / in_memory:.2f} of `extract_ribs`", "0.1")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]), *map(float, sys.argv[3:]))
