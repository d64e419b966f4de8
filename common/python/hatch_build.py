# SPDX-License-Identifier: LGPL-2.1-or-later
"""Builds the library and the plugin into the wheel, so that the package works on its own."""

import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

OPTIONS = ["-Dcuda-archs=native", "-Dtests=disabled", "-Dintrospection=disabled", "-Dstrip=true"]
FILES = ["libgstgpu-1.0.so.0", "gstreamer-1.0/libgstgpu.so"]


class Hook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.work = Path(tempfile.mkdtemp())
        build, prefix = self.work / "build", self.work / "prefix"
        source = Path(self.root).parents[1]
        chosen = shlex.split(os.environ.get("GST_GPU_MESON_OPTIONS", ""))
        where = [f"--prefix={prefix}", "--libdir=lib"]

        subprocess.run(["meson", "setup", *where, *OPTIONS, *chosen, build, source], check=True)
        subprocess.run(["meson", "install", "-C", build], check=True)

        for name in FILES:
            build_data["force_include"][str(prefix / "lib" / name)] = f"gstgpu/lib/{name}"
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self.work)
