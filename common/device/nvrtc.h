/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* NVRTC, opened at run time. Private to this folder. */
#pragma once

#include <glib.h>

/* Each function returns 0 for success. A program is a pointer. */
typedef struct {
  gchar *identity; /* differs between any two builds of the library */
  int (*GetNumSupportedArchs) (int *count);
  int (*GetSupportedArchs) (int *architectures);
  int (*CreateProgram) (gpointer *program, const char *source, const char *name, int n_headers,
      const char *const *headers, const char *const *header_names);
  int (*DestroyProgram) (gpointer *program);
  int (*CompileProgram) (gpointer program, int n_options, const char *const *options);
  int (*GetProgramLogSize) (gpointer program, size_t *size);
  int (*GetProgramLog) (gpointer program, char *log);
  int (*GetCUBINSize) (gpointer program, size_t *size);
  int (*GetCUBIN) (gpointer program, char *cubin);
  int (*GetPTXSize) (gpointer program, size_t *size);
  int (*GetPTX) (gpointer program, char *ptx);
} GstGpuNvrtc;

/* The library that $GST_GPU_NVRTC names, or else the newest whose code a driver for @cuda_version
 * runs. The first that opens for a version stays for good. */
const GstGpuNvrtc *gst_gpu_nvrtc_get (int cuda_version, GError **error);
