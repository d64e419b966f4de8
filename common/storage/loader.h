/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Finds out whether a file is a recording, Y4M or plain raw frames, and reads its catalog. */
#pragma once

#include "storage/catalog.h"

typedef struct {
  const GstCaps *caps; /* makes it a plain raw file, whatever else it has; or NULL */
  GstGpuPacking packing;
  guint alignment;
} GstGpuRawFormat;

GstGpuCatalog *gst_gpu_catalog_load (
    const GstGpuStore *store, const GstGpuRawFormat *raw, GError **error);
