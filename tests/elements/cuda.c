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

GST_START_TEST (the_applications_context_is_left_alone)
{
  const GstGpuCudaDriver *cu = gst_gpu_cuda_driver_get (NULL);
  void *library = dlopen ("libcuda.so.1", RTLD_NOW);
  CUresult (*create) (CUcontext *, unsigned, CUdevice) = dlsym (library, "cuCtxCreate_v2");
  const PFN_cuCtxDestroy_v4000 destroy = dlsym (library, "cuCtxDestroy_v2");
  CUcontext own;
  CUdeviceptr memory;

  fail_unless_equals_int (create (&own, 0, 0), CUDA_SUCCESS);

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
  destroy (own);
  dlclose (library);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  skip_without_gpu ();
  tcase_add_test (tests, the_applications_context_is_left_alone);
}
