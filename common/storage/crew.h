/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A few threads that take jobs in order. Unlike a GThreadPool's, they have all ended once it is
 * freed. */
#pragma once

#include <glib.h>

typedef struct _GstGpuCrew GstGpuCrew;

GstGpuCrew *gst_gpu_crew_new (const gchar *name, guint count, GFunc work, gpointer user_data);

/* Finishes the jobs first. */
void gst_gpu_crew_free (GstGpuCrew *crew);

void gst_gpu_crew_add (GstGpuCrew *crew, gpointer job);
