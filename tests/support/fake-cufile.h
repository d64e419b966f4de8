/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stand-in for libcufile on the cpu device, with its conventions for errors and short counts. */
#pragma once

#include <glib.h>

typedef struct {
  /* Set these while nothing runs. */
  gboolean has_driver, has_p2pdma, allows_compat;
  gsize alignment; /* that a call must have; 0 for a sector */
  int handle_error, buffer_error;
  int io_error;     /* an errno, or a code over 5000 */
  gsize most_bytes; /* that one call moves; 0 for all */

  /* Atomic. */
  gint n_handles, n_buffers; /* that are registered */
  gint n_calls, n_unaligned;
} FakeCufile;

extern FakeCufile fake_cufile;
