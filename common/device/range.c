/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#include "device/range.h"

#include <time.h>

/* Ranges go to NVTX, in the domain gst-gpu, while a tool such as Nsight Systems is attached. */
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

static gboolean
nvtx_is_attached (void)
{
  return get_domain () != NULL;
}

static void
nvtx_push (const GstGpuRange *range)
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

static void
nvtx_pop (void)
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

static gboolean
nvtx_is_attached (void)
{
  return FALSE;
}

static void
nvtx_push (const GstGpuRange *range)
{
}

static void
nvtx_pop (void)
{
}

void
gst_gpu_nvtx_name_stream (gpointer cuda_stream, const gchar *name)
{
}

#endif

static GstGpuRangeListener listener; /* atomic */
static _Thread_local GstGpuRange *innermost;

gint64
gst_gpu_now (void)
{
  struct timespec now;

  clock_gettime (CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec;
}

void
gst_gpu_range_set_listener (GstGpuRangeListener func)
{
  __atomic_store_n (&listener, func, __ATOMIC_RELEASE);
}

static GstGpuRangeListener
get_listener (void)
{
  return __atomic_load_n (&listener, __ATOMIC_ACQUIRE);
}

gboolean
gst_gpu_range_has_listener (void)
{
  return get_listener () != NULL;
}

const gchar *
gst_gpu_range_get_subject (GstGpuRangeKind kind)
{
  static const gchar *const subjects[GST_GPU_N_RANGES] = {
    [GST_GPU_RANGE_FRAME] = "frame",
    [GST_GPU_RANGE_FINISH] = "finish",
    [GST_GPU_RANGE_SUBMIT] = "submit",
    [GST_GPU_RANGE_STAGING] = "staging",
    [GST_GPU_RANGE_ALLOCATE] = "allocate",
    [GST_GPU_WAIT_DEVICE] = "the device",
    [GST_GPU_WAIT_ROOM] = "room",
    [GST_GPU_WAIT_POOL] = "downstream's pool",
    [GST_GPU_WAIT_STAGING] = "the staging ring",
    [GST_GPU_WAIT_DISK] = "the disk",
  };

  return subjects[kind];
}

void
gst_gpu_range_describe (const GstGpuRange *range, gchar *text, gsize size)
{
  const gchar *subject = gst_gpu_range_get_subject (range->kind);

  if (range->kind <= GST_GPU_RANGE_FINISH)
    g_snprintf (text, size, "%.80s %s %" G_GUINT64_FORMAT, range->name, subject, range->task.frame);
  else
    g_snprintf (
        text, size, "%s%s", gst_gpu_range_is_wait (range->kind) ? "wait for " : "", subject);
}

void
gst_gpu_range_begin_task (
    GstGpuRange *range, GstGpuRangeKind kind, const gchar *name, GstGpuTask task)
{
  range->is_open = gst_gpu_range_has_listener () || nvtx_is_attached ();
  if (G_LIKELY (!range->is_open))
    return;

  const gint64 now = gst_gpu_now ();
  *range = (GstGpuRange){ .is_open = TRUE,
    .kind = kind,
    .task = task,
    .name = name,
    .start = now,
    .since = now,
    .outer = innermost };
  if (!task.owner && innermost) {
    range->task = innermost->task;
    range->name = innermost->name;
    range->since = innermost->since;
  }
  innermost = range;
  if (kind != GST_GPU_RANGE_SUBMIT)
    nvtx_push (range);
}

void
gst_gpu_range_begin (GstGpuRange *range, GstGpuRangeKind kind)
{
  gst_gpu_range_begin_task (range, kind, NULL, (GstGpuTask){ NULL });
}

void
gst_gpu_range_end (GstGpuRange *range)
{
  if (G_LIKELY (!range->is_open))
    return;

  const GstGpuRangeListener func = get_listener ();
  const gint64 end = gst_gpu_now ();

  if (range->kind != GST_GPU_RANGE_SUBMIT)
    nvtx_pop ();
  innermost = range->outer;
  if (innermost)
    innermost->nested += end - range->start;
  if (func)
    func (range, end);
}
