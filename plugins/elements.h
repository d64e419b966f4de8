/* SPDX-License-Identifier: LGPL-2.1-or-later */
#pragma once

#include <gst/gst.h>

#define GST_GPU_AUTHOR "The gst-gpu maintainers"

GST_ELEMENT_REGISTER_DECLARE (gpuupload);
GST_ELEMENT_REGISTER_DECLARE (gpuprocess);
GST_ELEMENT_REGISTER_DECLARE (gpucompositor);
GST_ELEMENT_REGISTER_DECLARE (gpuoverlay);
GST_ELEMENT_REGISTER_DECLARE (gpudeinterlace);
GST_ELEMENT_REGISTER_DECLARE (gputensor);
GST_ELEMENT_REGISTER_DECLARE (gpubatch);
GST_ELEMENT_REGISTER_DECLARE (gpudownload);
GST_ELEMENT_REGISTER_DECLARE (gpufilesrc);
GST_ELEMENT_REGISTER_DECLARE (gpufilesink);
GST_ELEMENT_REGISTER_DECLARE (gpuipcsrc);
GST_ELEMENT_REGISTER_DECLARE (gpuipcsink);

gboolean gst_gpu_tracer_register (GstPlugin *plugin);
