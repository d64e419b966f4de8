/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The workload with many stages: 4K, cropped, undistorted, scaled by Lanczos to 1080p, graded with
 * a 3D table and sharpened. */
#pragma once

#include "support/assets.h"
#include "support/reference.h"

#define COMBINED_CROP ((GstGpuMargins){ 32, 32, 18, 18 })
#define COMBINED_LENS .undistort = { 2600, 2600, 1888, 1062, -0.2, 0.05, 0.001, -0.001, 0.01 }

Reference combined_get_reference (void);

/* The same as properties of gpuprocess, which name the file @table. */
gchar *combined_get_properties (TempFile **table);
