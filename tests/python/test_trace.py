# SPDX-License-Identifier: LGPL-2.1-or-later
"""gputrace's file, and the script that draws it."""

import json
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import needs_gpu, source, wait_until

TIMELINE = Path(__file__).parents[2] / "pipelines" / "timeline.py"
CUPTI = sorted(Path(os.getenv("CUDA_HOME", "/usr/local/cuda")).glob("lib64/libcupti.so.*"))
NAME = 'a "quoted" \\ <name>\t'


def launch(params, count=20, **options):
    line = (
        f"videotestsrc num-buffers={count} ! video/x-raw,format=NV12,width=64,height=48 ! "
        "gpuupload ! gpuprocess NAME ! gpudownload ! video/x-raw,format=BGRx ! fakesink"
    )
    quoted = NAME.replace("\\", "\\\\").replace('"', '\\"')
    words = [f'name="{quoted}"' if word == "NAME" else word for word in line.split()]
    env = os.environ | {"GST_TRACERS": f"gputrace({params})"}
    command = ["gst-launch-1.0", "-q", *words]
    return subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True, **options)


def finish(process):
    text = process.communicate(timeout=60)[1]
    assert process.returncode == 0 and text.count("Verdict: ") == 1, text
    return text


def read_events(path):
    return json.loads(path.read_text())["traceEvents"]


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("trace") / "trace.json"
    assert "WARNING" not in finish(launch(f"file={path}"))
    return path


def test_each_frame_goes_through_the_queues_in_order(trace):
    events = read_events(trace)
    stages = [
        {
            e["args"]["frame"]: e
            for e in events
            if e.get("cat") == kind
            and e["dur"] > 0
            and e["ph"] == "X"
            and e["args"]["bytes"] == size
        }
        for kind, size in [("upload", 64 * 48 * 3 // 2), ("compute", 0), ("download", 64 * 48 * 4)]
    ]
    assert all(list(stage) == list(range(20)) for stage in stages)
    for frame in range(20):
        starts = [stage[frame]["ts"] for stage in stages]
        assert starts == sorted(starts)

    names = {(e["pid"], e.get("tid")): e["args"]["name"] for e in events if e["ph"] == "M"}
    assert all((e["pid"], e["tid"]) in names for e in events if e["ph"] == "X")
    assert names[2, stages[1][0]["tid"]].startswith(NAME + " on ")
    assert {f"{NAME} frame 19", "gpudownload0 finish 19", "fakesink0"} <= {
        e["name"] for e in events
    }


def test_arrows_lead_from_submissions_to_the_work(trace):
    events = read_events(trace)
    slices = {(e["pid"], e["tid"], e["ts"], e["cat"] == "host") for e in events if e["ph"] == "X"}
    tails, heads = ({e["id"]: e for e in events if e["ph"] == phase} for phase in "sf")

    assert tails.keys() == heads.keys() and len(heads) >= 60
    for number, head in heads.items():
        tail = tails[number]
        assert (1, tail["tid"], tail["ts"], True) in slices
        assert (2, head["tid"], head["ts"], False) in slices and head["ts"] >= tail["ts"]


@pytest.mark.parametrize("place", ["/nowhere/trace.json", "/dev/full", "/tmp", "pipe", "typo"])
def test_an_unwritable_file_is_one_warning(tmp_path, place):
    os.mkfifo(tmp_path / "pipe")
    text = finish(launch("flie=a" if place == "typo" else f"file={place}", cwd=tmp_path))
    assert text.count("WARNING") == 1 and ("flie" if place == "typo" else place) in text


def test_a_disk_that_fills_up_leaves_a_readable_file(tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8_000_000, 8_000_000))

    path = tmp_path / "trace.json"
    process = launch(f"file={path}", -1, preexec_fn=limit)
    warning = process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert "WARNING" in warning and "WARNING" not in finish(process)
    assert len(read_events(path)) > 3


def test_the_file_grows_while_the_pipeline_runs(tmp_path):
    path = tmp_path / "trace.json"
    process = launch(f"file={path}", -1)
    wait_until(lambda: path.exists() and path.stat().st_size > 1_000_000)
    process.send_signal(signal.SIGINT)
    finish(process)
    assert json.loads(path.read_text())


def test_the_timeline_is_drawn(trace):
    command = [sys.executable, TIMELINE, "--start=0", "--length=60000"]
    svg = ElementTree.fromstring(subprocess.check_output([*command, trace]))
    assert sum(part.get("fill") == "#d55e00" for part in svg) == 20
    assert any((part.text or "").startswith(NAME[:-1]) for part in svg)

    result = subprocess.run([*command, TIMELINE], capture_output=True, text=True)
    assert result.returncode == 1 and result.stderr.startswith("Cannot draw")


def get_kernels(path):
    return [e for e in read_events(path) if e.get("cat") == "compute" and e["args"]["bytes"] == 0]


def test_an_idle_pipeline_is_not_blamed(monkeypatch, capfd):
    script = (
        f"import gstgpu, time; [frame] = gstgpu.frames({source('NV12', 64, 48)!r})\n"
        "for pause in 0, 3, 0:\n"
        "    time.sleep(pause)\n"
        "    gstgpu.crops(frame, [[0, 0, 9, 9]], width=8, height=8)"
    )
    monkeypatch.setenv("GST_TRACERS", "gputrace")
    subprocess.run([sys.executable, "-c", script], timeout=60, check=True)

    report = capfd.readouterr().err
    assert "Verdict: the limit is outside this pipeline" in report.partition("gstgpu-start")[2]


@needs_gpu
@pytest.mark.skipif(not CUPTI, reason="needs the toolkit's CUPTI")
def test_cupti_times_every_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("GST_GPU_CUPTI", str(CUPTI[0]))
    finish(launch("file=trace.json", count=1000, cwd=tmp_path))
    assert [e["args"]["timer"] for e in get_kernels(tmp_path / "trace.json")] == ["cupti"] * 1000


@pytest.mark.parametrize("library", ["none", "libutil.so.1", "libc.so.6"])
def test_events_time_the_kernels_without_cupti(tmp_path, monkeypatch, library):
    monkeypatch.setenv("GST_GPU_CUPTI", library)
    finish(launch("file=trace.json", cwd=tmp_path))
    assert [e["args"]["timer"] for e in get_kernels(tmp_path / "trace.json")] == ["events"] * 20


@needs_gpu
def test_pytorchs_profiler_keeps_cupti(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("GST_TRACERS", "gputrace(file=trace.json)")
    script = f"""if True:
        import gstgpu, torch
        frames = iter(gstgpu.frames("{source("NV12", 64, 48, 20)} ! gputensor"))
        next(frames)
        with torch.profiler.profile() as profile:
            [torch.from_dlpack(frame).sum().item() for frame in frames]
        print(sum("reduce_kernel" in event.name for event in profile.events()))"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, timeout=120)
    assert int(output) == 19
    assert [e["args"]["timer"] for e in get_kernels(tmp_path / "trace.json")][-1] == "events"
