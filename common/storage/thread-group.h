/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A few threads that take jobs in order. Unlike a GThreadPool's, they have all ended once it is
 * freed. If the process cannot start any, whoever adds a job does it. */
#pragma once

#include <glib.h>

typedef struct _GstGpuThreadGroup GstGpuThreadGroup;

GstGpuThreadGroup *gst_gpu_thread_group_new (
    const gchar *name, guint count, GFunc work, gpointer user_data);

/* Finishes the jobs first. */
void gst_gpu_thread_group_free (GstGpuThreadGroup *group);

void gst_gpu_thread_group_add (GstGpuThreadGroup *group, gpointer job);
