/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#include "device/cupti.h"

#ifdef HAVE_CUPTI

#include <cupti.h>
#include <dlfcn.h>

#include "device/toolkit.h"

/* Later versions of the record only add fields. */
typedef CUpti_ActivityKernel9 Record;

/* CUPTI's buffers hold many records, because handing over one for each record slows the
 * pipeline. */
#define BUFFER_SIZE 65536

/* CUPTI numbers all calls to the driver, and not only launches. The table is large enough for the
 * calls of several collections. */
#define N_RESULTS 65536

#define FUNCTIONS(F) \
  F (Subscribe) \
  F (Unsubscribe) \
  F (EnableCallback) \
  F (ActivityRegisterCallbacks) \
  F (ActivityEnable) \
  F (ActivityDisable) \
  F (ActivityFlushAll) \
  F (ActivityGetNextRecord)

static struct {
#define MEMBER(name) __typeof__ (cupti##name) *(name);
  FUNCTIONS (MEMBER)
#undef MEMBER
} cupti;

typedef struct {
  guint32 launch;
  gint64 length;
} Result;

static CUpti_SubscriberHandle subscriber; /* atomic; NULL unless CUPTI serves us */
static GMutex lock;
static Result results[N_RESULTS];
static _Thread_local guint32 latest_launch;

static void
on_launch (void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId function, const void *call)
{
  latest_launch = ((const CUpti_CallbackData *) call)->correlationId;
}

static void
give_buffer (uint8_t **buffer, size_t *size, size_t *most_records)
{
  *size = BUFFER_SIZE;
  *buffer = g_malloc0 (*size);
  *most_records = 0;
}

static void
read_buffer (CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  for (CUpti_Activity *next = NULL; !cupti.ActivityGetNextRecord (buffer, used, &next);) {
    const Record *record = (const Record *) next;

    if (next->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && record->start &&
        record->end > record->start)
      results[record->correlationId % N_RESULTS] = (Result){ .launch = record->correlationId,
        .length = (gint64) (record->end - record->start) };
  }
  g_free (buffer);
}

static gboolean
open_library (int cuda_version)
{
  if (gst_gpu_toolkit_open ("cupti", "GST_GPU_CUPTI", cuda_version, RTLD_NOW | RTLD_NOLOAD))
    return FALSE;

  gpointer library = gst_gpu_toolkit_open ("cupti", "GST_GPU_CUPTI", cuda_version, RTLD_NOW);
#define FIND(name) &&(cupti.name = dlsym (library, "cupti" #name))
  return library FUNCTIONS (FIND);
#undef FIND
}

static gpointer
subscribe (gpointer cuda_version)
{
  CUpti_SubscriberHandle client;

  if (!open_library (GPOINTER_TO_INT (cuda_version)) || cupti.Subscribe (&client, on_launch, NULL))
    return NULL;
  if (cupti.ActivityRegisterCallbacks (give_buffer, read_buffer) ||
      cupti.ActivityEnable (CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
      cupti.EnableCallback (
          TRUE, client, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel))
    cupti.Unsubscribe (client);
  else
    g_atomic_pointer_set (&subscriber, client);
  return NULL;
}

void
gst_gpu_cupti_start (int cuda_version)
{
  static GOnce once = G_ONCE_INIT;

  g_once (&once, subscribe, GINT_TO_POINTER (cuda_version));
}

void
gst_gpu_cupti_set_paused (gboolean paused)
{
  CUpti_SubscriberHandle client = g_atomic_pointer_get (&subscriber);

  if (!client)
    return;
  cupti.EnableCallback (
      !paused, client, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel);
  (paused ? cupti.ActivityDisable : cupti.ActivityEnable) (CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

guint32
gst_gpu_cupti_take_launch (void)
{
  const guint32 launch = latest_launch;

  latest_launch = 0;
  return launch;
}

static gint64
find_length (guint32 launch)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  const Result *result = &results[launch % N_RESULTS];

  return result->launch == launch ? result->length : 0;
}

gint64
gst_gpu_cupti_get_length (guint32 launch)
{
  if (launch && !find_length (launch))
    cupti.ActivityFlushAll (0);
  return launch ? find_length (launch) : 0;
}

#else

void
gst_gpu_cupti_start (int cuda_version)
{
}

void
gst_gpu_cupti_set_paused (gboolean paused)
{
}

guint32
gst_gpu_cupti_take_launch (void)
{
  return 0;
}

gint64
gst_gpu_cupti_get_length (guint32 launch)
{
  return 0;
}

#endif
