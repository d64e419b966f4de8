/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Living beside an application that uses CUDA itself. Skipped unless the device under test is a
 * GPU. */
#include <dlfcn.h>

#include "device/cuda-driver.h"
#include "support/rig.h"

static CUcontext
current_context (void *library)
{
  const PFN_cuCtxGetCurrent_v4000 get_current = dlsym (library, "cuCtxGetCurrent");
  CUcontext context = NULL;

  get_current (&context);
  return context;
}

static gpointer
drop_buffer (gpointer buffer)
{
  gst_buffer_unref (buffer);
  return NULL;
}

static CUcontext
create_context (void *library)
{
  CUresult (*create) (CUcontext *, unsigned, CUdevice) = dlsym (library, "cuCtxCreate_v2");
  CUcontext own;

  fail_unless_equals_int (create (&own, 0, 0), CUDA_SUCCESS);
  return own;
}

static void
destroy_context (void *library, CUcontext own)
{
  ((PFN_cuCtxDestroy_v4000) dlsym (library, "cuCtxDestroy_v2")) (own);
  dlclose (library);
}

GST_START_TEST (the_applications_context_is_left_alone)
{
  const GstGpuCudaDriver *cu = gst_gpu_cuda_driver_get (NULL);
  void *library = dlopen ("libcuda.so.1", RTLD_NOW);
  CUcontext own = create_context (library);
  CUdeviceptr memory;

  g_autoptr (GstHarness) h = rig_new (PROCESS, VIDEO (NV12, 65, 33), VIDEO (RGB, 40, 20));
  g_autoptr (GstHarness) up = rig_new ("gpuupload", VIDEO (GRAY8, 16, 16), NULL);
  for (guint8 i = 0; i < 20; i++) {
    GstBuffer *frame = rig_convert (up, flat_buffer_new (256, i));

    rig_check_noise (h, i);
    fail_unless (buffer_is_flat (frame, i));
    g_thread_join (g_thread_new ("drop", drop_buffer, frame));
    fail_unless (current_context (library) == own);
  }
  g_clear_pointer (&h, gst_harness_teardown);
  g_clear_pointer (&up, gst_harness_teardown);

  fail_unless (current_context (library) == own);
  fail_unless_equals_int (cu->MemAlloc (&memory, 4096), CUDA_SUCCESS);
  fail_unless_equals_int (cu->MemFree (memory), CUDA_SUCCESS);
  destroy_context (library, own);
}
GST_END_TEST;

/* Spins for 100 ms, and then adds up 256 bytes. */
static const char slow_sum[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".entry sum (.param .u64 from, .param .u64 to) {\n"
    "  .reg .u64 at, end, now; .reg .u32 byte, total; .reg .pred more;\n"
    "  mov.u64 end, %globaltimer; add.u64 end, end, 100000000;\n"
    "spin: mov.u64 now, %globaltimer; setp.lt.u64 more, now, end; @more bra spin;\n"
    "  ld.param.u64 at, [from]; add.u64 end, at, 256; mov.u32 total, 0;\n"
    "next: ld.volatile.global.u8 byte, [at]; add.u32 total, total, byte; add.u64 at, at, 1;\n"
    "  setp.lt.u64 more, at, end; @more bra next;\n"
    "  ld.param.u64 at, [to]; st.global.u32 [at], total; ret;\n"
    "}";

/* A slow kernel in the current context reads a frame that has been dropped, while others flow. */
static void
check_early_recycling (gboolean on_default_stream)
{
  const GstGpuCudaDriver *cu = gst_gpu_cuda_driver_get (NULL);
  g_autoptr (GstHarness) h = rig_new ("gpuupload", VIDEO (GRAY8, 16, 16), NULL);
  GstBuffer *frame = rig_convert (h, flat_buffer_new (256, 7));
  g_autoptr (GstCaps) caps = gst_pad_get_current_caps (h->sinkpad);
  CUstream stream = NULL;
  CUmodule module = NULL;
  CUfunction kernel = NULL;
  CUdeviceptr result = 0;
  GstGpuPlanes planes;
  guint32 sum = 0;

  fail_if ((!on_default_stream && cu->StreamCreate (&stream, CU_STREAM_NON_BLOCKING)) ||
      cu->ModuleLoadData (&module, slow_sum) || cu->ModuleGetFunction (&kernel, module, "sum") ||
      cu->MemAlloc (&result, sizeof sum));

  fail_unless (gst_gpu_planes_borrow (&planes, frame, caps, GST_MAP_READ, stream, NULL));
  fail_if (cu->LaunchKernel (
      kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){ planes.address, &result }, NULL));
  fail_unless (gst_gpu_planes_give_back (&planes, stream, NULL));
  g_thread_join (g_thread_new ("drop", drop_buffer, frame));
  for (int i = 0; i < 40; i++)
    gst_buffer_unref (rig_convert (h, flat_buffer_new (256, 9)));

  fail_if (cu->StreamSynchronize (stream) || cu->MemcpyDtoH (&sum, result, sizeof sum));
  fail_unless_equals_int (sum, 7 * 256);
  fail_if (
      cu->MemFree (result) || cu->ModuleUnload (module) || (stream && cu->StreamDestroy (stream)));
}

GST_START_TEST (a_dropped_frame_stays_while_a_kernel_reads_it)
{
  GstGpuDevice *device = gst_gpu_context_get_device (suite_context ());

  gst_gpu_device_enter (device);
  check_early_recycling (FALSE);
  check_early_recycling (TRUE);
  gst_gpu_device_leave (device);
}
GST_END_TEST;

GST_START_TEST (frames_are_borrowed_in_the_applications_own_context)
{
  void *library = dlopen ("libcuda.so.1", RTLD_NOW);
  CUcontext own = create_context (library);

  check_early_recycling (FALSE);
  check_early_recycling (TRUE);
  fail_unless (current_context (library) == own);
  destroy_context (library, own);
}
GST_END_TEST;

GST_START_TEST (only_gpu_memory_is_wrapped)
{
  GstGpuDevice *device = gst_gpu_context_get_device (suite_context ());
  guint8 *memory = gst_gpu_device_alloc (device, GST_GPU_HEAP_DEVICE, 4096, NULL);
  g_autoptr (GError) on_host = NULL;
  g_autoptr (GError) too_long = NULL;

  fail_if (
      gst_gpu_buffer_new_wrapped (suite_context (), 0, &device, 8, NULL, NULL, NULL, &on_host));
  fail_unless (strstr (on_host->message, "not GPU memory"), "%s", on_host->message);
  fail_if (gst_gpu_buffer_new_wrapped (
      suite_context (), 0, memory + 96, 4001, NULL, NULL, NULL, &too_long));
  fail_unless (strstr (too_long->message, "after 4000 bytes"), "%s", too_long->message);
  gst_gpu_device_free (device, GST_GPU_HEAP_DEVICE, memory);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  skip_without_gpu ();
  tcase_add_test (tests, the_applications_context_is_left_alone);
  tcase_add_test (tests, a_dropped_frame_stays_while_a_kernel_reads_it);
  tcase_add_test (tests, frames_are_borrowed_in_the_applications_own_context);
  tcase_add_test (tests, only_gpu_memory_is_wrapped);
}
