/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Stands between the program and its file system calls, to make them fail. */
#pragma once

#include <glib.h>

typedef struct {
  gint64 capacity; /* of any one file; 0 for no limit */
  gboolean refuses_direct, fails_sync;
  int page_size; /* 0 for the real one */
  gulong delay;  /* of each truncation and sync, in microseconds */
  gint n_syncs;  /* atomic */
} FakeDisk;

extern FakeDisk fake_disk;
