#!/usr/bin/env python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Prints C source that holds files, for compiling users' kernels:  embed.py FILE..."""

import sys
from pathlib import Path

folder = Path(__file__).resolve().parent
print('#include "device/compiler.h"')
print("const GstGpuText gst_gpu_kernel_texts[] = {")
for path in (Path(name).resolve() for name in sys.argv[1:]):
    text = "".join(f"\\{byte:03o}" for byte in path.read_bytes())
    print(f'{{ "{path.relative_to(folder).as_posix()}", "{text}" }},')
print("{ NULL } };")
