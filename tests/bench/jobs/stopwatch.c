/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#include "bench/jobs/stopwatch.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

#ifdef HAVE_CUDA
#include "device/cuda-driver.h"
#endif
#ifdef HAVE_CUPTI
#include <cupti.h>
#endif

/* One kernel or copy. Its times are in nanoseconds. */
typedef struct {
  guint64 start, end;
  const gchar *name;
} Activity;

/* CUPTI may deliver records on a thread of its own. The array is NULL while CUPTI is off. */
static GMutex lock;
static GArray *activities;

static int
compare_doubles (const void *a, const void *b)
{
  return (*(const double *) a > *(const double *) b) - (*(const double *) a < *(const double *) b);
}

double
median (double *values, int count)
{
  qsort (values, count, sizeof *values, compare_doubles);
  return values[count / 2];
}

#ifdef HAVE_CUPTI

#define BUFFER_SIZE (1 << 20)

#define FUNCTIONS(F) \
  F (ActivityRegisterCallbacks) \
  F (ActivityEnable) \
  F (ActivityFlushAll) \
  F (ActivityGetNextRecord)

static struct {
#define MEMBER(name) __typeof__ (cupti##name) *(name);
  FUNCTIONS (MEMBER)
#undef MEMBER
} cupti;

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
    /* Later versions of these records only add fields. */
    const CUpti_ActivityKernel9 *kernel = (const CUpti_ActivityKernel9 *) next;
    const CUpti_ActivityMemcpy5 *copy = (const CUpti_ActivityMemcpy5 *) next;
    Activity activity = { 0 };

    if (next->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
      activity = (Activity){ .start = kernel->start,
        .end = kernel->end,
        .name = g_intern_string (kernel->name ? kernel->name : "(unnamed)") };
    else if (next->kind == CUPTI_ACTIVITY_KIND_MEMCPY &&
        copy->copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOD)
      activity = (Activity){ .start = copy->start, .end = copy->end, .name = "(copy)" };
    if (activity.start && activity.end > activity.start)
      g_array_append_val (activities, activity);
  }
  g_free (buffer);
}

static gpointer
open_cupti (void)
{
  static const gchar *const folders[] = { "", "/usr/local/cuda/lib64/",
    "/usr/local/cuda/extras/CUPTI/lib64/" };
  const gchar *chosen = g_getenv ("GST_GPU_CUPTI");
  gpointer library = NULL;

  if (chosen && *chosen)
    return dlopen (chosen, RTLD_NOW);
  for (gsize i = 0; i < G_N_ELEMENTS (folders) && !library; i++) {
    g_autofree gchar *path = g_strdup_printf ("%slibcupti.so.%d", folders[i], CUDA_VERSION / 1000);

    library = dlopen (path, RTLD_NOW);
  }
  return library;
}

gboolean
stopwatch_start_cupti (void)
{
  gpointer library = open_cupti ();

#define FIND(name) &&(cupti.name = dlsym (library, "cupti" #name))
  const gboolean found = library FUNCTIONS (FIND);
#undef FIND
  if (!found) {
    g_printerr ("Cannot load CUPTI: %s. GST_GPU_CUPTI can name the library.\n", dlerror ());
    return FALSE;
  }

  activities = g_array_new (FALSE, FALSE, sizeof (Activity));
  CUptiResult result = cupti.ActivityRegisterCallbacks (give_buffer, read_buffer);
  if (!result)
    result = cupti.ActivityEnable (CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (result) {
    g_printerr ("CUPTI refuses to record kernels, with error %d.\n", result);
    g_clear_pointer (&activities, g_array_unref);
    return FALSE;
  }
  if ((result = cupti.ActivityEnable (CUPTI_ACTIVITY_KIND_MEMCPY)))
    g_printerr ("CUPTI refuses to record copies, with error %d.\n", result);
  return TRUE;
}

/* Every step has waited for its work, so even a forced flush gives only complete records. */
static void
flush (void)
{
  if (activities)
    cupti.ActivityFlushAll (CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

#else

gboolean
stopwatch_start_cupti (void)
{
  return FALSE;
}

static void
flush (void)
{
}

#endif

/* Returns what has run since the last call, or NULL while CUPTI is off. */
static GArray *
take_activities (void)
{
  flush ();

  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);
  GArray *taken = activities;
  if (taken)
    activities = g_array_new (FALSE, FALSE, sizeof (Activity));
  return taken;
}

static int
compare_starts (const void *a, const void *b)
{
  const Activity *first = a, *second = b;

  return (first->start > second->start) - (first->start < second->start);
}

/* Steps do not overlap, so in the order of time each owns an equal share of the activities. */
static Reading
summarise (GArray *all, int n_steps)
{
  const gboolean is_even = all->len % n_steps == 0;
  const guint share = (all->len + n_steps - 1) / n_steps;
  g_autofree double *times = g_new0 (double, n_steps);
  g_autoptr (GString) names = g_string_new (NULL);
  double total = 0;

  if (all->len == 0)
    return (Reading){ .time = 0, .names = "(none)" };

  g_array_sort (all, compare_starts);
  for (guint i = 0; i < all->len; i++) {
    const Activity *activity = &g_array_index (all, Activity, i);
    const double length = (double) (activity->end - activity->start) / 1000;

    times[i / share] += length;
    total += length;
    if (i < share)
      g_string_append_printf (names, i ? " %s" : "%s", activity->name);
  }
  if (!is_even)
    g_string_append_printf (names, " (mean of %u launches in %d frames)", all->len, n_steps);
  return (Reading){ .time = is_even ? median (times, n_steps) : total / n_steps,
    .names = g_intern_string (names->str) };
}

Reading
stopwatch_measure (Step step, gpointer data, int count)
{
  g_autoptr (GArray) earlier = take_activities ();
  g_autofree double *times = g_new (double, count);

  for (int i = 0; i < count; i++) {
    const gint64 start = g_get_monotonic_time ();

    if (!step (data))
      return NO_READING;
    times[i] = (double) (g_get_monotonic_time () - start);
  }

  g_autoptr (GArray) all = take_activities ();
  return all ? summarise (all, count) : (Reading){ .time = median (times, count), .names = "-" };
}

#ifdef HAVE_CUDA

/* The copy is of a 4K BGRx frame. It goes round enough frames to miss the cache. */
#define COPY_SIZE ((gsize) 3840 * 2160 * 4)
#define N_COPY_FRAMES 4
#define N_COPIES 40

static const GstGpuCudaDriver *cu;
static CUcontext primary;

static gboolean
check (CUresult result, const gchar *action)
{
  g_autoptr (GError) error = NULL;

  if (!gst_gpu_cuda_check (result, action, &error))
    g_printerr ("%s\n", error->message);
  return !error;
}

static gboolean
enter (CUcontext context)
{
  return check (cu->CtxPushCurrent (context), "enter a CUDA context");
}

static void
leave (void)
{
  CUcontext context;

  cu->CtxPopCurrent (&context);
}

void
stopwatch_use_gpu (int gpu)
{
  CUdevice device;

  cu = gst_gpu_cuda_driver_get (NULL);
  if (!cu || !check (cu->DeviceGet (&device, gpu), "find the GPU") ||
      !check (cu->DevicePrimaryCtxRetain (&primary, device), "open the GPU"))
    exit (2);
}

gboolean
stopwatch_wait (gpointer cuda_context)
{
  if (!cu || !enter (cuda_context ? cuda_context : primary))
    return FALSE;

  const gboolean ok = check (cu->CtxSynchronize (), "finish the work on the GPU");
  leave ();
  return ok;
}

typedef struct {
  CUdeviceptr frames;
  int count;
} Copies;

static gboolean
copy_frame (gpointer data)
{
  Copies *copies = data;
  const CUdeviceptr from = copies->frames + 2 * COPY_SIZE * (copies->count++ % N_COPY_FRAMES);

  return check (cu->MemcpyAsync (from + COPY_SIZE, from, COPY_SIZE, NULL), "copy on the GPU") &&
      stopwatch_wait (NULL);
}

double
stopwatch_measure_copy_rate (void)
{
  Copies copies = { 0 };
  double time = NAN;

  if (!cu || !enter (primary))
    return NAN;
  if (check (cu->MemAlloc (&copies.frames, 2 * COPY_SIZE * N_COPY_FRAMES), "allocate frames")) {
    /* The first round is a long warm-up, in which an idle GPU raises its clocks. */
    stopwatch_measure (copy_frame, &copies, 20 * N_COPIES);
    time = stopwatch_measure (copy_frame, &copies, N_COPIES).time;
    cu->MemFree (copies.frames);
  }
  leave ();
  return time > 0 ? 2 * COPY_SIZE / time : NAN;
}

double
stopwatch_get_used_memory (void)
{
  size_t available = 0, total = 0;

  if (!cu || !enter (primary))
    return NAN;

  const PFN_cuMemGetInfo_v3020 get_info =
      dlsym (dlopen ("libcuda.so.1", RTLD_NOW), "cuMemGetInfo_v2");
  const gboolean ok = get_info && check (get_info (&available, &total), "ask for free memory");
  leave ();
  return ok ? (double) (total - available) : NAN;
}

#else

void
stopwatch_use_gpu (int gpu)
{
}

gboolean
stopwatch_wait (gpointer cuda_context)
{
  return FALSE;
}

double
stopwatch_measure_copy_rate (void)
{
  return NAN;
}

double
stopwatch_get_used_memory (void)
{
  return NAN;
}

#endif
