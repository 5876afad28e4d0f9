"""Times DICOM in and out beside dcm2niix and the first release, in CPU seconds.

Parts: reading, inspect, seg. The pixels are simulated, and the headers are those of a real scanner.
"""

import compileall
import os
import pickle
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pydicom

import kidney_unls
from kidney_unls.cli.output import print_table
from support import ROOT, series_path

RELEASE = "86c10de"
PRIVATE_ATTRIBUTES = 200  # a GE header has about as many before it is anonymised
READ = "import sys, kidney_unls; kidney_unls.read_series(sys.argv[1])"
READ_AGAIN = f"{READ}; import time; t = time.process_time(); {READ}; print(time.process_time() - t)"
# Both versions have this call, in different modules.
WRITE_SEG = """
import pickle, sys, time, kidney_unls
from pathlib import Path
from types import SimpleNamespace as Record
folder = Path(sys.argv[1])
series, labels = kidney_unls.read_series(folder / "exam"), pickle.loads((folder / "labels").read_bytes())
kidneys = [Record(label=1), Record(label=2)]
evidence = Record(kidneys=kidneys, corrected=False, model_name="m", settings=Record(method="unls"))
result, start = Record(labels=labels, evidence=evidence), time.process_time()
{}
print(time.process_time() - start)
"""
SEG_CALLS = {
    "release": "from kidney_unls.write.dicom_seg import write_dicom_seg as w; w(series, result, folder / 'a')",
    "now": "from kidney_unls.io.dicom.export import write_dicom as w; w(series, result, None, folder, ['dicom-seg'])",
}


def write_exam(folder, pixels, private_attributes=0, copies=1):
    """With `copies`, there are as many series, of which all but the first are subtractions."""
    folder.mkdir(parents=True)
    image = pydicom.dcmread(series_path("pisa") / "I00")
    image.Rows, image.Columns = pixels.shape[2:]
    image.ImageOrientationPatient, image.PixelSpacing = [1, 0, 0, 0, 0, -1], [2, 2]
    for number in range(private_attributes):
        image.private_block(0x0029, "PADDING", create=True).add_new(number, "DS", number)
    for copy in range(copies):
        image.SeriesNumber, image.SeriesInstanceUID = copy + 1, pydicom.uid.generate_uid()
        image.SeriesDescription = "LAVA SUB" if copy else "LAVA"
        for number, (frame, k) in enumerate(np.ndindex(pixels.shape[:2])):
            image.ImagePositionPatient, image.InstanceNumber = [0, 3 * k, 0], number + 1
            image.TriggerTime, image.TemporalPositionIdentifier = 3000 * frame, frame + 1
            image.SOPInstanceUID, image.PixelData = (
                pydicom.uid.generate_uid(),
                pixels[frame, k].tobytes(),
            )
            image.save_as(folder / f"{copy}_{number}.dcm")
    return folder


def run(*command, path=ROOT / "KidneyUNLS"):
    """The CPU seconds, and what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "PYTHONPATH": str(path), "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(list(map(str, command)), check=True, capture_output=True, env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def python(*arguments, **options):
    return run(sys.executable, *arguments, **options)


def released(work):
    if not (work / "KidneyUNLS").exists():
        run("git", "-C", ROOT, "archive", "-o", work / "release.tar", RELEASE, "KidneyUNLS")
        shutil.unpack_archive(work / "release.tar", work)
        compileall.compile_dir(work / "KidneyUNLS", quiet=1)
    return work / "KidneyUNLS"


def noise(*shape):
    return np.random.default_rng(0).integers(0, 900, shape, np.int16)


def reading(work):
    from dcm2niix import bin as dcm2niix

    for name, extra in (("anonymised", 0), ("full", PRIVATE_ATTRIBUTES)):
        exam = write_exam(work / name, noise(80, 25, 192, 192), extra)
        theirs = min(run(dcm2niix, "-z", "n", "-w", "1", "-o", work, exam)[0] for _ in range(3))
        ours = {
            "a new process": min(python("-c", READ, exam)[0] for _ in range(3)),
            "after the imports": float(python("-c", READ_AGAIN, exam)[1]),
            "the release, a new process": python("-c", READ, exam, path=released(work))[0],
        }
        for how, seconds in ours.items():
            yield (
                f"2,000 files, {name} headers: {how}",
                seconds,
                f"{seconds / theirs:.1f} x dcm2niix ({theirs:.2f} s)",
            )


def inspect(work):
    for copies in (1, 10):
        exam = write_exam(work / f"inspect{copies}", noise(80, 25, 64, 64), copies=copies)
        yield (
            f"inspect, {2000 * copies:,} files",
            python("-m", "kidney_unls", "inspect", exam)[0],
            "",
        )


def seg(work):
    labels = kidney_unls.simulate_series(frames=2, size=192, slices=30).labels[[0, 1] * 37]
    write_exam(work / "seg/exam", labels.astype(np.int16))
    (work / "seg/labels").write_bytes(pickle.dumps(labels))
    before, now = (
        float(python("-c", WRITE_SEG.format(SEG_CALLS[version]), work / "seg", path=path)[1])
        for version, path in (("release", released(work)), ("now", ROOT / "KidneyUNLS"))
    )
    yield (
        "DICOM SEG, 192 x 192 x 30 x 74",
        now,
        f"{before / now:.1f} x faster than the release ({before:.1f} s)",
    )


if __name__ == "__main__":
    compileall.compile_dir(ROOT / "KidneyUNLS", quiet=1)  # as installing does
    parts = {part.__name__: part for part in (reading, inspect, seg)}
    with tempfile.TemporaryDirectory() as scratch:
        rows = [row for name in sys.argv[1:] or parts for row in parts[name](Path(scratch))]
    print_table([["Work", "CPU s", "Baseline"], *([w, f"{s:.2f}", b] for w, s, b in rows)])
