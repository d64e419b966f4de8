/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#include "elements.h"

/* Opens no device, so that the elements register on any machine and can say what is missing. */
static gboolean
plugin_init (GstPlugin *plugin)
{
  return GST_ELEMENT_REGISTER (gpuupload, plugin) && GST_ELEMENT_REGISTER (gpuprocess, plugin) &&
      GST_ELEMENT_REGISTER (gputensor, plugin) && GST_ELEMENT_REGISTER (gpudownload, plugin) &&
      GST_ELEMENT_REGISTER (gpufilesrc, plugin) && GST_ELEMENT_REGISTER (gpufilesink, plugin) &&
      GST_ELEMENT_REGISTER (gpucompositor, plugin) && GST_ELEMENT_REGISTER (gpuoverlay, plugin) &&
      GST_ELEMENT_REGISTER (gpudeinterlace, plugin) && GST_ELEMENT_REGISTER (gpubatch, plugin) &&
      GST_ELEMENT_REGISTER (gpuipcsrc, plugin) && GST_ELEMENT_REGISTER (gpuipcsink, plugin) &&
      gst_gpu_tracer_register (plugin);
}

GST_PLUGIN_DEFINE (GST_VERSION_MAJOR, GST_VERSION_MINOR, gpu, "Video on an NVIDIA GPU", plugin_init,
    VERSION, "LGPL", PACKAGE, "Unknown package origin")
