/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "gstgpureport.h"

#include "device/error.h"
#include "gstgpuelements.h"
#include "memory/budget.h"

#define DEVICE_FAILED "gst-gpu-device-failed"
#define PINNED_SHORTAGE "gst-gpu-pinned-shortage"

GstObject *
gst_gpu_get_pipeline (GstElement *element)
{
  GstObject *top = gst_object_ref (element);

  for (GstObject *parent; (parent = gst_object_get_parent (top)); top = parent)
    gst_object_unref (top);
  return top;
}

static gboolean
is_first_to_report (GstElement *element, const gchar *topic)
{
  g_autoptr (GstObject) pipeline = gst_gpu_get_pipeline (element);

  return g_object_replace_data (G_OBJECT (pipeline), topic, NULL, pipeline, NULL, NULL);
}

void
gst_gpu_report_reset (GstElement *element)
{
  g_autoptr (GstObject) pipeline = gst_gpu_get_pipeline (element);

  g_object_set_data (G_OBJECT (pipeline), DEVICE_FAILED, NULL);
  g_object_set_data (G_OBJECT (pipeline), PINNED_SHORTAGE, NULL);
}

/* A code means something only in its domain. Applications know GStreamer's four, so those stay. */
static void
post_foreign_error (GstElement *element, const GError *error)
{
  const GQuark domain = error->domain;

  if (domain == GST_CORE_ERROR || domain == GST_LIBRARY_ERROR || domain == GST_RESOURCE_ERROR ||
      domain == GST_STREAM_ERROR)
    gst_element_message_full (element, GST_MESSAGE_ERROR, domain, error->code,
        g_strdup (error->message), NULL, __FILE__, GST_FUNCTION, __LINE__);
  else
    GST_ELEMENT_ERROR (element, LIBRARY, FAILED, ("%s", error->message),
        ("code %d of %s", error->code, g_quark_to_string (domain)));
}

GstFlowReturn
gst_gpu_report_error (GstElement *element, GstGpuStats *stats, const GError *error)
{
  if (error->domain != GST_GPU_ERROR) {
    post_foreign_error (element, error);
    return GST_FLOW_ERROR;
  }

  switch ((GstGpuError) error->code) {
    case GST_GPU_ERROR_BAD_FRAME:
      gst_gpu_stats_add (stats, GST_GPU_STAT_FRAMES_DROPPED, 1);
      GST_ELEMENT_WARNING (element, STREAM, FORMAT, ("%s Dropping it.", error->message), (NULL));
      return GST_BASE_TRANSFORM_FLOW_DROPPED;
    case GST_GPU_ERROR_FORMAT:
      GST_ELEMENT_ERROR (element, STREAM, FORMAT, ("%s", error->message), (NULL));
      return GST_FLOW_NOT_NEGOTIATED;
    case GST_GPU_ERROR_SETTINGS:
      GST_ELEMENT_ERROR (element, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_NO_DEVICE:
      GST_ELEMENT_ERROR (element, RESOURCE, NOT_FOUND, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_READ:
      GST_ELEMENT_ERROR (element, RESOURCE, READ, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_WRITE:
      GST_ELEMENT_ERROR (element, RESOURCE, WRITE, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_BUSY:
      GST_ELEMENT_ERROR (element, RESOURCE, BUSY, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_DISK_FULL:
    case GST_GPU_ERROR_NO_MEMORY:
      GST_ELEMENT_ERROR (element, RESOURCE, NO_SPACE_LEFT, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_DEVICE:
      if (is_first_to_report (element, DEVICE_FAILED))
        GST_ELEMENT_ERROR (element, RESOURCE, FAILED, ("%s", error->message), (NULL));
      break;
  }
  return GST_FLOW_ERROR;
}

void
gst_gpu_report_frame (GstGpuRange *range, gpointer element, GstGpuStats *stats, gsize size)
{
  gst_gpu_range_begin_task (range, GST_GPU_RANGE_FRAME, GST_OBJECT_NAME (element),
      (GstGpuTask){ element, gst_gpu_stats_get (stats, GST_GPU_STAT_FRAMES), size });
}

void
gst_gpu_report_bad_value (GstElement *element, const GError *error)
{
  GST_ELEMENT_WARNING (
      element, RESOURCE, SETTINGS, ("%s Keeping the last value.", error->message), (NULL));
}

void
gst_gpu_report_shortage (GstElement *element, GstGpuStats *stats, gboolean *seen)
{
  if (*seen || gst_gpu_stats_get (stats, GST_GPU_STAT_PINS_REFUSED) == 0)
    return;

  *seen = TRUE;
  if (is_first_to_report (element, PINNED_SHORTAGE)) {
    g_autofree gchar *used =
        g_format_size_full (gst_gpu_budget_get_used (), G_FORMAT_SIZE_IEC_UNITS);
    g_autofree gchar *limit =
        g_format_size_full (gst_gpu_budget_get_limit (), G_FORMAT_SIZE_IEC_UNITS);

    GST_ELEMENT_WARNING (element, RESOURCE, NO_SPACE_LEFT,
        ("No more pinned memory is available (%s in use, of a limit of %s), so some frames go "
         "through ordinary memory, which is slower. Raise GST_GPU_PINNED_LIMIT, or hold fewer "
         "frames.",
            used, limit),
        (NULL));
  }
}
