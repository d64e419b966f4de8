#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Makes the pictures of gpucompositor and gpuoverlay for the manual:  compose.py OUTPUT.png

Needs PyGObject, and the plugin on GST_PLUGIN_PATH.
"""

import sys

import gi  # type: ignore[import-not-found]

gi.require_version("Gst", "1.0")
gi.require_version("GstVideo", "1.0")
from gi.repository import Gst, GstVideo  # type: ignore[import-not-found]  # noqa: E402

SIZE = "width=384,height=216"
Box = tuple[str, int, int, int, int]
BOXES: list[Box] = [
    ("person", 30, 50, 110, 150),
    ("bicycle", 110, 110, 140, 90),
    ("φανάρι", 340, 0, 60, 90),
]
FACES: list[Box] = [
    (name, 12 + 124 * i, 60, 112, 110) for i, name in enumerate(["pixelate", "blur", "fill"])
]


def source(pattern: str, pixels: str = "NV12") -> str:
    return f"videotestsrc num-buffers=1 pattern={pattern} ! video/x-raw,format={pixels},{SIZE}"


def describe() -> str:
    labelled = [
        f"{source(pattern)} ! textoverlay text='Camera {i + 1}' font-desc='Sans 40' ! "
        "gpuupload ! gpuoverlay ! wall."
        for i, pattern in enumerate(["smpte", "pinwheel", "gradient", "colors"])
    ]
    hidden = " ! ".join(
        f"gpuoverlay boxes=false labels=false redact={name} redact-method={name}"
        for name, *_ in FACES
    )
    cells = " ".join(
        f"sink_{i}::xpos={i % 2 * 392} sink_{i}::ypos={i // 2 * 224}" for i in range(4)
    )
    parts = [
        f"gpucompositor name=page background=white {cells} ! gpudownload !",
        "video/x-raw,format=RGB ! pngenc ! filesink name=file",
        f"gpucompositor name=wall layout=grid ! video/x-raw(memory:GPUMemory),{SIZE} ! page.sink_0",
        "gpucompositor name=inset sink_1::xpos=240 sink_1::ypos=126",
        "sink_1::width=128 sink_1::height=72",
        "sink_2::xpos=-40 sink_2::width=192 sink_2::height=108 sink_2::alpha=0.8 ! page.sink_1",
        *labelled,
        f"{source('gradient')} ! gpuupload ! inset.sink_0",
        f"{source('smpte')} ! gpuupload ! inset.sink_1",
        source("spokes background-color=0 foreground-color=0xffff4000", "BGRA"),
        "! gpuupload ! inset.sink_2",
        "appsrc name=boxes format=time ! gpuupload ! gpuoverlay ! page.sink_2",
        f"appsrc name=faces format=time ! gpuupload ! {hidden} ! page.sink_3",
    ]
    return " ".join(parts).replace("'", '"')


def feed(appsrc: Gst.Element, pattern: str, boxes: list[Box]) -> None:
    """Sends one test picture with a region of interest for each box."""
    maker = Gst.parse_launch(f"{source(pattern)} ! appsink name=sink")
    maker.set_state(Gst.State.PLAYING)
    sample = maker.get_by_name("sink").emit("pull-sample")
    frame = sample.get_buffer().copy_deep()
    maker.set_state(Gst.State.NULL)

    for label, x, y, width, height in boxes:
        GstVideo.buffer_add_video_region_of_interest_meta(frame, label, x, y, width, height)
    appsrc.set_property("caps", sample.get_caps())
    appsrc.emit("push-buffer", frame)
    appsrc.emit("end-of-stream")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)

    Gst.init(None)
    pipeline = Gst.parse_launch(describe())
    pipeline.get_by_name("file").set_property("location", sys.argv[1])
    pipeline.set_state(Gst.State.PLAYING)
    feed(pipeline.get_by_name("boxes"), "gradient", BOXES)
    feed(pipeline.get_by_name("faces"), "zone-plate kx2=90 ky2=60", FACES)
    end = pipeline.get_bus().timed_pop_filtered(
        Gst.CLOCK_TIME_NONE, Gst.MessageType.EOS | Gst.MessageType.ERROR
    )
    pipeline.set_state(Gst.State.NULL)
    if end.type == Gst.MessageType.ERROR:
        sys.exit(str(end.parse_error()[0]))


if __name__ == "__main__":
    main()
