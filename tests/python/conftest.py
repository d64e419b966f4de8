# SPDX-License-Identifier: LGPL-2.1-or-later
import os
import sys
from pathlib import Path

os.environ.setdefault("GST_GPU_DEVICE", "cpu")
os.environ.setdefault("G_DEBUG", "fatal-criticals")
sys.path.insert(0, str(Path(__file__).parents[2] / "common" / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [sys.path[0], os.getenv("PYTHONPATH")]))
