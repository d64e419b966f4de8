/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What every gst-check program here starts with. */
#pragma once

#include <gst/check/gstcheck.h>

#include "device/cpu.h"
#include "memory/context.h"

/* Adds a program's tests. */
void add_tests (TCase *tests);

/* The context of the device under test, which GST_GPU_DEVICE names. Open for the whole program. */
GstGpuContext *suite_context (void);

/* Whether that device is a GPU. */
gboolean is_on_gpu (void);

/* These end the program as skipped: unless it has what it @needs, or that device is a GPU. */
void skip_unless (gboolean has_it, const gchar *needs);
void skip_without_gpu (void);

/* Returns @has_it. Without what it @needs, the program runs its other tests and then reports a
 * skip, unless one of them fails. */
gboolean can_run (gboolean has_it, const gchar *needs);

gboolean has_element (const gchar *name);

/* Whether GST_GPU_SOAK asks for the long form of a test. */
gboolean is_soaking (void);

/* A cpu device that a test may slow down or break, whatever the device under test is. It is closed,
 * and so checked for leaks, at the end of the test. */
#define MOCK "cpu:1"
GstGpuDevice *mock_device (void);

/* Makes the mock sleep for up to @most microseconds before each piece of work. */
void mock_delay_at_random (guint most);

/* Stops the mock's work of one kind until the gate is opened. */
void mock_close_gate (GstGpuWork work);
void mock_open_gate (void);

/* Fails unless @condition comes true. The limit only ends a hang, and measures nothing. */
#define wait_until(condition) \
  G_STMT_START \
  { \
    for (int tries_ = 0; !(condition); tries_++) { \
      fail_unless (tries_ < 20000, "gave up waiting until %s", #condition); \
      g_usleep (1000); \
    } \
  } \
  G_STMT_END

/* Gives other threads time to do something that they must not. */
#define let_threads_run() g_usleep (60 * G_TIME_SPAN_MILLISECOND)
