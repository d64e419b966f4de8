#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""What gputrace costs on display4k, and how its times agree with those of Nsight Systems.

    tracing.py BENCH

The second part needs nsys, on the PATH or named by NSYS. It fails if the report lacks our ranges.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

ROUNDS = 3
LINE = (
    "gst-launch-1.0 -q videotestsrc num-buffers=1 pattern=snow ! "
    "video/x-raw,format=NV12,width=3840,height=2160 ! imagefreeze num-buffers=500 ! gpuupload ! "
    "gpuprocess ! gpudownload ! video/x-raw,format=BGRx ! fakesink"
)
TABLES = {
    "upload": "MEMCPY where copyKind = 1",
    "compute": "KERNEL",
    "download": "MEMCPY where copyKind = 2",
}


def run(command: list[str], trace: Path | None = None, **variables: str) -> str:
    env = os.environ | variables | ({"GST_TRACERS": f"gputrace(file={trace})"} if trace else {})
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def measure_cost(bench: str, trace: Path) -> None:
    results: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for _ in range(ROUNDS):
        off = run([bench, "--no-peer", "display4k", "idle-range"])
        on = run([bench, "--no-peer", "--no-bound", "display4k"], trace)
        for line in (off + on.replace("gst-gpu", "gst-gpu-traced")).splitlines():
            if line.startswith("display4k"):
                _, name, rate, cpu, *_ = line.split("\t")
                results[name].append((float(rate), float(cpu)))

    print(off.splitlines()[0])
    print("contender\tframes/s\tcpu-ms\trounds")
    for name, pairs in results.items():
        rates, times = zip(*pairs, strict=True)
        rounds = " ".join(f"{rate:.0f}" for rate in rates)
        print(f"{name}\t{median(rates):.0f}\t{median(times):.3f}\t{rounds}")

    kinds = Counter(e.get("cat") for e in json.loads(trace.read_bytes())["traceEvents"])
    n_ranges = (kinds["host"] + kinds["wait"]) / kinds["upload"]
    cost = float(off.partition("idle range takes ")[2].split()[0])
    share = n_ranges * cost * 1e-9 * median(rate for rate, _ in results["gst-gpu"])
    print(f"# Off, a frame has {n_ranges:.1f} ranges of {cost} ns: {share:.4%} of its time")


def read_work(trace: Path, kind: str) -> list[tuple[float, str]]:
    events = json.loads(trace.read_bytes())["traceEvents"]
    return [(e["dur"], e["args"]["timer"]) for e in events if e.get("cat") == kind]


def compare(nsys: str, trace: Path) -> bool:
    """Copies vary from run to run, so both tools time the same ones. Nsight keeps CUPTI to itself
    and slows the events around a kernel, so the tracer times those in runs of its own."""
    report = trace.with_name("report")
    options = "-t cuda,nvtx,osrt -s none --cpuctxsw none --export sqlite -o"
    run([nsys, "profile", *options.split(), str(report), *LINE.split()], trace)
    database = sqlite3.connect(report.with_suffix(".sqlite"))
    rows = [(kind, read_work(trace, kind)) for kind in ("upload", "download")]
    for variables in ({}, {"GST_GPU_CUPTI": "none"}):
        run(LINE.split(), trace, **variables)
        rows.append(("compute", read_work(trace, "compute")))

    print("work\ttimer\tgputrace-us\tnsight-us\tdifference")
    for kind, work in rows:
        lengths, timers = zip(*work, strict=True)
        found = database.execute(f"select end - start from CUPTI_ACTIVITY_KIND_{TABLES[kind]}")
        ours, theirs = median(lengths), median(length for (length,) in found) / 1000
        timer = "+".join(sorted(set(timers)))
        print(f"{kind}\t{timer}\t{ours:.2f}\t{theirs:.2f}\t{ours / theirs - 1:+.1%}")

    texts = {text for (text,) in database.execute("select text from NVTX_EVENTS")}
    texts |= {text for (text,) in database.execute("select name from TARGET_INFO_NVTX_CUDA_STREAM")}
    wanted = {f"{element}0 frame 499" for element in ("gpuupload", "gpuprocess", "gpudownload")}
    missing = (wanted | {"gst-gpu", "wait for the device", "wait for room", "gpuprocess0"}) - texts
    print(f"# The report lacks {missing}" if missing else "# The report has our ranges and names")
    return not missing


def main() -> bool:
    nsys = os.environ.get("NSYS") or shutil.which("nsys")
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.json"
        measure_cost(sys.argv[1], trace)
        if not nsys:
            print("# Nsight Systems is left out: there is no nsys")
        return not nsys or compare(nsys, trace)


if __name__ == "__main__":
    sys.exit(not main())
