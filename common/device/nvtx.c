/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#include "device/nvtx.h"

#ifdef HAVE_NVTX

#include <nvtx3/nvToolsExtCuda.h>
#include <pthread.h>
#include <unistd.h>

static gpointer
create_domain (gpointer unused)
{
  return nvtxDomainCreateA ("gst-gpu");
}

/* NULL with no tool. */
static nvtxDomainHandle_t
get_domain (void)
{
  static GOnce once = G_ONCE_INIT;

  return g_once (&once, create_domain, NULL);
}

gboolean
gst_gpu_nvtx_is_attached (void)
{
  return get_domain () != NULL;
}

void
gst_gpu_nvtx_push (const GstGpuRange *range)
{
  static _Thread_local gboolean is_named;
  gchar text[128];

  if (!get_domain ())
    return;
  if (!is_named && pthread_getname_np (pthread_self (), text, sizeof text) == 0)
    nvtxNameOsThreadA ((uint32_t) gettid (), text);
  is_named = TRUE;

  gst_gpu_range_describe (range, text, sizeof text);
  nvtxDomainRangePushEx (get_domain (),
      &(nvtxEventAttributes_t){
          .version = NVTX_VERSION,
          .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
          .colorType = NVTX_COLOR_ARGB,
          .color = gst_gpu_range_is_wait (range->kind) ? 0xffb0b0b0
              : range->kind <= GST_GPU_RANGE_FINISH    ? 0xff76b900
                                                       : 0xffe69f00,
          .payloadType =
              range->task.owner ? NVTX_PAYLOAD_TYPE_UNSIGNED_INT64 : NVTX_PAYLOAD_UNKNOWN,
          .payload.ullValue = range->task.frame,
          .messageType = NVTX_MESSAGE_TYPE_ASCII,
          .message.ascii = text,
      });
}

void
gst_gpu_nvtx_pop (void)
{
  if (get_domain ())
    nvtxDomainRangePop (get_domain ());
}

void
gst_gpu_nvtx_name_stream (gpointer cuda_stream, const gchar *name)
{
  nvtxNameCuStreamA (cuda_stream, name);
}

#else

gboolean
gst_gpu_nvtx_is_attached (void)
{
  return FALSE;
}

void
gst_gpu_nvtx_push (const GstGpuRange *range)
{
}

void
gst_gpu_nvtx_pop (void)
{
}

void
gst_gpu_nvtx_name_stream (gpointer cuda_stream, const gchar *name)
{
}

#endif
