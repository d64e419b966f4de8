# SPDX-License-Identifier: LGPL-2.1-or-later
"""Serves a flat H.264 picture and a tone at rtsp://127.0.0.1:PORT/camera, and prints the port.

rtsp_server.py PORT RRGGBB
"""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    "audiotestsrc is-live=true ! mulawenc ! rtppcmupay name=pay0 "
    f"videotestsrc is-live=true pattern=solid-color foreground-color=0xff{sys.argv[2]} ! "
    "video/x-raw,format=I420,width=160,height=96,framerate=30/1 ! "
    "x264enc tune=zerolatency key-int-max=10 ! rtph264pay name=pay1"
)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
server.get_mount_points().add_factory("/camera", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
