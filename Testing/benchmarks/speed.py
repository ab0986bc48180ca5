"""`make bench`: the product beside its two baselines, in one run. Linux or macOS, on an idle machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import SimpleITK as sitk

import riblabel
from riblabel.io.radiograph import read_radiograph
from riblabel.io.scan import read_scan
from Testing import demo_data
from Testing.benchmarks import baselines
from Testing.inputs import dicom_files

RIBLABEL = Path(sys.executable).with_name("riblabel")
# A child's peak memory starts from its parent's, so a small process stands between this one and the command.
MEASURED = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
print(time.perf_counter() - start, peak)
"""


def seconds(work, runs=7, before=lambda: None):
    """The median, after one run to warm up."""
    times = []
    for _ in range(runs + 1):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:]))


def command(*arguments, runs=5):
    """Median seconds and GiB of the command as a whole process."""
    call = [sys.executable, "-c", MEASURED, RIBLABEL, *arguments]
    return np.median([[float(n) for n in subprocess.check_output(call).split()] for _ in range(runs)], axis=0)


def row(work, time_s, against, target, memory_gib=None):
    shown = f"{time_s:.2f} s" if time_s >= 0.2 else f"{1000 * time_s:.0f} ms"
    print(f"| {work} | {shown}{f', {memory_gib:.2f} GiB' if memory_gib else ''} | {against} | {target} |", flush=True)


def with_slices(image, count):
    spacing = [*image.GetSpacing()[:2], image.GetSpacing()[2] * (image.GetDepth() - 1) / (count - 1)]
    size = [*image.GetSize()[:2], count]
    return sitk.Resample(
        image, size, sitk.Transform(), sitk.sitkLinear, image.GetOrigin(), spacing, image.GetDirection()
    )


def whole_body(chest):
    """1,400 slices of 1.25 mm: the chest, and below it a slice without ribs repeated."""
    thin = with_slices(chest, round(chest.GetDepth() * chest.GetSpacing()[2] / 1.25))
    voxels = sitk.GetArrayFromImage(thin)
    body = sitk.GetImageFromArray(np.concatenate([np.repeat(voxels[:1], 1400 - len(voxels), axis=0), voxels]))
    body.SetSpacing(thin.GetSpacing())
    body.SetDirection(thin.GetDirection())
    body.SetOrigin(thin.GetOrigin())
    return body


def on_radiograph(path, in_memory):
    full = read_radiograph(path).pixels
    image = sitk.BinShrink(sitk.GetImageFromArray((full * 65535).astype(np.uint16)), [5, 5])
    image.SetSpacing([1.0, 1.0])
    baseline = baselines.seconds_a_pass(baselines.radiograph_network(), (400, 400), passes=5)
    row("Radiograph baseline", baseline, "", "")
    label = seconds(lambda: riblabel.label_radiograph(image), runs=21)
    row(f"`label_radiograph`, {image.GetWidth()} x {image.GetHeight()}", label, f"{baseline / label:.0f} x", "20 x")
    fixed = {"L5": riblabel.label_radiograph(image)["L5"].keypoint + 3}
    solve = seconds(lambda: riblabel.label_radiograph(image, fixed=fixed), runs=21)
    row("Solving again after a dragged point", solve, f"{solve / in_memory:.2f} of `extract_ribs`", "0.1")


def on_chest(name, chest, path, patch_s, output):
    """The baseline's, the command's and the function's seconds."""
    sitk.WriteImage(chest, path)
    patches = baselines.patches_over(riblabel.extract_ribs(chest))
    baseline = patches * patch_s
    row(f"**{name}**: CT baseline, {patches} patches", baseline, "", "")
    whole, memory = command("ct", path, *output, runs=9)
    row("`riblabel ct`, 512 x 512 x 140 `.nii.gz`", whole, f"{baseline / whole:.0f} x", "35 x, 1.5 GiB", memory)
    in_memory = seconds(lambda: riblabel.extract_ribs(chest))
    row("`extract_ribs`, image in memory", in_memory, f"{baseline / in_memory:.0f} x", "70 x")
    return baseline, whole, in_memory


def main(folder, slicer_python):
    demo, output = demo_data.fetch(), ("-o", folder / "result", "--overwrite")
    chest, path = with_slices(read_scan(demo / "chest_ct.nii.gz").image, 140), folder / "chest.nii.gz"
    print(f"{os.cpu_count()} cores\n\n| Work | Time | Ratio | Target |\n|---|---|---|---|")
    patch_s = baselines.seconds_a_pass(baselines.ct_network(), (baselines.PATCH_VOXELS,) * 3, passes=3)
    large = sitk.Image(chest)
    large.SetSpacing([1.2 * spacing for spacing in chest.GetSpacing()])
    on_chest("Large chest", large, folder / "large.nii.gz", patch_s, output)
    baseline, whole, in_memory = on_chest("Small chest", chest, path, patch_s, output)
    in_slicer = ["-m", "Testing.benchmarks.speed_in_slicer", path, folder, str(baseline), str(in_memory)]
    subprocess.run([slicer_python, *in_slicer], check=True)

    dicom, memory = command(
        "ct", dicom_files.write(dicom_files.ct_slices(with_slices(chest, 700)), folder / "dicom"), *output
    )
    row("`riblabel ct`, 700 DICOM slices", dicom, f"{dicom / whole:.1f} of the 140 slices", "2", memory)
    sitk.WriteImage(whole_body(chest), folder / "body.nii.gz", compressionLevel=1)
    body, memory = command("ct", folder / "body.nii.gz", *output, runs=3)
    row("`riblabel ct`, 512 x 512 x 1,400", body, f"{body / whole:.1f} of the 140 slices", "10, 3 GiB", memory)

    (folder / "cohort").mkdir()
    for index in range(20):
        (folder / "cohort" / f"{index}.nii.gz").hardlink_to(path)
    case = command("batch", folder / "cohort", "-o", folder / "results", runs=1)[0] / 20
    reading = seconds(lambda: read_scan(path))
    row(
        "`riblabel batch`, each of 20 chests",
        case,
        f"{case / (reading + in_memory):.2f} of reading and `extract_ribs`",
        "1",
    )
    on_radiograph(demo / "chest_radiograph.dcm", in_memory)
    row("`riblabel --help`", command("--help")[0], "", "")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1])
