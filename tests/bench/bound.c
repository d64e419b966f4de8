/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "bench/bound.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>

#include "device/cuda-driver.h"
#include "support/picture.h"

#define MAX_DEPTH 16
#define N_COPIERS 4
#define BLOCK 256

extern const unsigned long long touch_image[];

static const GstGpuCudaDriver *cu;

#define CHECK(call) check (cu->call, #call)

/* For the functions that the plugin has no use for. */
#define GRAPH_CALL(name, ...) \
  check (((__typeof__ (&(name))) dlsym (dlopen ("libcuda.so.1", RTLD_NOW), G_STRINGIFY (name))) ( \
             __VA_ARGS__), \
      #name)

static void
check (CUresult result, const char *call)
{
  GError *error = NULL;

  if (!gst_gpu_cuda_check (result, call, &error))
    g_error ("%s", error->message);
}

typedef struct {
  guint8 *ordinary, *host_in, *host_out;
  CUdeviceptr in, out;
  CUevent uploaded, computed, done;
  CUstream graph_stream;
  CUgraphExec graph;
  gint64 sent;
  gboolean is_last;
} Slot;

typedef struct {
  const Workload *workload;
  const Loop *loop;
  CUcontext context;
  CUfunction kernel;
  __typeof__ (&cuGraphLaunch) launch_graph;
  gsize in_size, out_size;
  gint stop;
} Run;

typedef struct {
  Run *run;
  Meter *meter;
  CUstream upload, compute, download;
  Slot slots[MAX_DEPTH];
  sem_t vacant, queued;
  GThread *submitter, *completer;

  /* For fresh memory. The submitter is the first copier. */
  GThread *copiers[N_COPIERS];
  pthread_barrier_t barrier;
  const Slot *copying;
  gint next_copier;
} Stream;

static gboolean
copy_share (Stream *stream, int index)
{
  const gsize share = stream->run->in_size / N_COPIERS;

  pthread_barrier_wait (&stream->barrier);
  if (!stream->copying)
    return FALSE;
  memcpy (
      stream->copying->host_in + index * share, stream->copying->ordinary + index * share, share);
  pthread_barrier_wait (&stream->barrier);
  return TRUE;
}

static gpointer
help_to_copy (gpointer data)
{
  Stream *stream = data;
  const int index = g_atomic_int_add (&stream->next_copier, 1) + 1;

  while (copy_share (stream, index))
    continue;
  return NULL;
}

static void
copy_in_pieces (CUdeviceptr dst, CUdeviceptr src, gsize size, int count, CUstream stream)
{
  for (int i = 0; i < count; i++) {
    const gsize start = size * i / count;
    CHECK (MemcpyAsync (dst + start, src + start, size * (i + 1) / count - start, stream));
  }
}

static void
launch (const Run *run, CUdeviceptr in, CUdeviceptr out, CUstream stream)
{
  unsigned n_in = (unsigned) (run->in_size / 16);
  unsigned n_out = (unsigned) (run->out_size / 16);
  void *args[] = { &in, &n_in, &out, &n_out };

  CHECK (LaunchKernel (
      run->kernel, (n_out + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream, args, NULL));
}

static void
capture_graph (const Run *run, Slot *slot)
{
  CUstream stream = slot->graph_stream;
  CUgraph graph;

  GRAPH_CALL (cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  copy_in_pieces (slot->in, (CUdeviceptr) slot->host_in, run->in_size, 1, stream);
  launch (run, slot->in, slot->out, stream);
  copy_in_pieces ((CUdeviceptr) slot->host_out, slot->out, run->out_size, 1, stream);
  GRAPH_CALL (cuStreamEndCapture, stream, &graph);
  GRAPH_CALL (cuGraphInstantiateWithFlags, &slot->graph, graph, 0);
  GRAPH_CALL (cuGraphDestroy, graph);
}

static void
queue_frame (const Stream *stream, const Slot *slot)
{
  const Run *run = stream->run;
  const CUdeviceptr host_in = (CUdeviceptr) slot->host_in;
  const CUdeviceptr host_out = (CUdeviceptr) slot->host_out;
  const int n_copies = MAX (run->loop->n_copies, 1);

  if (run->loop->graph) {
    check (run->launch_graph (slot->graph, slot->graph_stream), "launch a graph");
    CHECK (EventRecord (slot->done, slot->graph_stream));
  } else if (run->loop->zero_copy) {
    launch (run, host_in, host_out, stream->compute);
    CHECK (EventRecord (slot->done, stream->compute));
  } else {
    copy_in_pieces (slot->in, host_in, run->in_size, n_copies, stream->upload);
    CHECK (EventRecord (slot->uploaded, stream->upload));
    CHECK (StreamWaitEvent (stream->compute, slot->uploaded, 0));
    launch (run, slot->in, slot->out, stream->compute);
    CHECK (EventRecord (slot->computed, stream->compute));
    CHECK (StreamWaitEvent (stream->download, slot->computed, 0));
    copy_in_pieces (host_out, slot->out, run->out_size, n_copies, stream->download);
    CHECK (EventRecord (slot->done, stream->download));
  }
}

static gpointer
submit (gpointer data)
{
  Stream *stream = data;
  const Workload *workload = stream->run->workload;
  gboolean is_last = FALSE;
  gint64 next = 0;

  CHECK (CtxPushCurrent (stream->run->context));
  for (guint i = 0; !is_last; i++) {
    Slot *slot = &stream->slots[i % stream->run->loop->depth];

    sem_wait (&stream->vacant);
    slot->sent = workload->rate ? pace (&next, workload->rate) : 0;
    is_last = slot->is_last = g_atomic_int_get (&stream->run->stop);
    if (workload->memory == MEMORY_FRESH) {
      stream->copying = slot;
      copy_share (stream, 0);
    }
    queue_frame (stream, slot);
    sem_post (&stream->queued);
  }
  return NULL;
}

static gpointer
complete (gpointer data)
{
  Stream *stream = data;
  gboolean is_last = FALSE;

  CHECK (CtxPushCurrent (stream->run->context));
  for (guint i = 0; !is_last; i++) {
    const Slot *slot = &stream->slots[i % stream->run->loop->depth];

    sem_wait (&stream->queued);
    CHECK (EventSynchronize (slot->done));
    for (int n = 0; n < MAX (stream->run->loop->n_merged, 1); n++)
      meter_tick (stream->meter, slot->sent);
    is_last = slot->is_last;
    sem_post (&stream->vacant);
  }
  return NULL;
}

static guint8 *
host_new (const Run *run, gsize size)
{
  void *host = NULL;

  if (run->loop->pageable)
    return g_malloc (size);

  CHECK (MemHostAlloc (&host, size, CU_MEMHOSTALLOC_DEVICEMAP));
  return host;
}

static void
host_free (const Run *run, guint8 *host)
{
  if (run->loop->pageable)
    g_free (host);
  else
    CHECK (MemFreeHost (host));
}

static void
stream_prepare (Stream *stream)
{
  const Run *run = stream->run;

  CHECK (StreamCreate (&stream->upload, CU_STREAM_NON_BLOCKING));
  CHECK (StreamCreate (&stream->compute, CU_STREAM_NON_BLOCKING));
  CHECK (StreamCreate (&stream->download, CU_STREAM_NON_BLOCKING));
  for (Slot *slot = stream->slots; slot < stream->slots + stream->run->loop->depth; slot++) {
    slot->host_in = host_new (run, run->in_size);
    slot->host_out = host_new (run, run->out_size);
    fill_with_noise (slot->host_in, run->in_size, (guint32) (slot - stream->slots));
    if (run->workload->memory == MEMORY_FRESH)
      slot->ordinary = g_memdup2 (slot->host_in, run->in_size);
    CHECK (MemAlloc (&slot->in, run->in_size));
    CHECK (MemAlloc (&slot->out, run->out_size));
    CHECK (EventCreate (&slot->uploaded, CU_EVENT_DISABLE_TIMING));
    CHECK (EventCreate (&slot->computed, CU_EVENT_DISABLE_TIMING));
    CHECK (EventCreate (&slot->done, CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC));
    if (run->loop->graph) {
      CHECK (StreamCreate (&slot->graph_stream, CU_STREAM_NON_BLOCKING));
      capture_graph (run, slot);
    }
  }
  sem_init (&stream->vacant, 0, run->loop->depth);
  sem_init (&stream->queued, 0, 0);
  pthread_barrier_init (&stream->barrier, NULL, N_COPIERS);
}

static void
stream_start (Stream *stream)
{
  for (int i = 1; i < N_COPIERS && stream->run->workload->memory == MEMORY_FRESH; i++)
    stream->copiers[i] = g_thread_new ("copy", help_to_copy, stream);
  stream->submitter = g_thread_new ("submit", submit, stream);
  stream->completer = g_thread_new ("complete", complete, stream);
}

static void
stream_finish (Stream *stream)
{
  g_thread_join (stream->submitter);
  g_thread_join (stream->completer);
  if (stream->run->workload->memory == MEMORY_FRESH) {
    stream->copying = NULL;
    copy_share (stream, 0);
    for (int i = 1; i < N_COPIERS; i++)
      g_thread_join (stream->copiers[i]);
  }

  for (Slot *slot = stream->slots; slot < stream->slots + stream->run->loop->depth; slot++) {
    if (slot->graph) {
      GRAPH_CALL (cuGraphExecDestroy, slot->graph);
      CHECK (StreamDestroy (slot->graph_stream));
    }
    g_free (slot->ordinary);
    host_free (stream->run, slot->host_in);
    host_free (stream->run, slot->host_out);
    CHECK (MemFree (slot->in));
    CHECK (MemFree (slot->out));
    CHECK (EventDestroy (slot->uploaded));
    CHECK (EventDestroy (slot->computed));
    CHECK (EventDestroy (slot->done));
  }
  CHECK (StreamDestroy (stream->upload));
  CHECK (StreamDestroy (stream->compute));
  CHECK (StreamDestroy (stream->download));
  pthread_barrier_destroy (&stream->barrier);
  sem_destroy (&stream->queued);
  sem_destroy (&stream->vacant);
}

Result
bound_run (const Workload *workload, const Loop *loop, int index, const Timing *timing)
{
  const int count = workload->n_streams;
  g_autofree Stream *streams = g_new0 (Stream, count);
  Meter *meters = meters_new (count);
  Run run = {
    .workload = workload,
    .loop = loop,
    .launch_graph = dlsym (dlopen ("libcuda.so.1", RTLD_NOW), "cuGraphLaunch"),
    .in_size = workload_get_input (workload).size * MAX (loop->n_merged, 1),
    .out_size = workload_get_output (workload).size * MAX (loop->n_merged, 1),
  };
  Result result = { FALSE };
  CUdevice device;
  CUmodule module;

  cu = gst_gpu_cuda_driver_get (NULL);
  CHECK (DeviceGet (&device, index));
  CHECK (DevicePrimaryCtxRetain (&run.context, device));
  CHECK (CtxPushCurrent (run.context));
  CHECK (ModuleLoadData (&module, touch_image));
  CHECK (ModuleGetFunction (&run.kernel, module, "touch"));

  for (int i = 0; i < count; i++) {
    streams[i] = (Stream){ .run = &run, .meter = &meters[i] };
    stream_prepare (&streams[i]);
  }
  for (int i = 0; i < count; i++)
    stream_start (&streams[i]);
  if (meters_warm_up (meters, count, NULL, NULL))
    result = meters_measure (meters, count, timing);
  g_atomic_int_set (&run.stop, TRUE);
  for (int i = 0; i < count; i++)
    stream_finish (&streams[i]);

  meters_free (meters, count);
  CHECK (ModuleUnload (module));
  CHECK (CtxPopCurrent (&run.context));
  CHECK (DevicePrimaryCtxRelease (device));
  return result;
}
