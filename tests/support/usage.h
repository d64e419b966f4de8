/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the process holds, for the tests that require it to stay flat. */
#pragma once

#include "support/suite.h"

typedef struct {
  guint threads, descriptors;
  guint64 pinned;
  gsize heap, on_gpu;
} Usage;

guint count_descriptors (void);
Usage get_usage (void);

/* Raises each figure of @peak to the present one. */
void raise_peak (Usage *peak);

/* Prints both, and fails if the usage has grown since @before. */
void assert_flat (const gchar *what, const Usage *before, gsize heap_slack);
