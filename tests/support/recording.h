/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Making and playing recordings of noise. */
#pragma once

#include "support/fake-cufile.h"
#include "support/fake-disk.h"
#include "support/rig.h"

/* The path of a file that does not exist yet. It is removed at the end, with its index. Making one
 * also resets the fake disk, and resets and selects the fake cuFile unless the real one is in use.
 */
typedef gchar Recording;
Recording *recording_new (void);
void recording_free (Recording *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Recording, recording_free)

/* Whether GST_GPU_CUFILE names a library for the GPU under test. Otherwise cuFile is the fake. */
gboolean cufile_is_real (void);

/* Frame n is noise from seed n, and lasts from 1 + n / 10 seconds for a tenth. */
GstBuffer *frame_new (const gchar *caps, guint n);
#define TIME_OF(n) (GST_SECOND + (n) *GST_SECOND / 10)

/* Sends a frame for each of @caps, up to a NULL, to a sink called "file". Returns the ended
 * pipeline and whether it reached EOS. */
GstElement *record_all (
    const gchar *path, const gchar *properties, const gchar *const *caps, gboolean *ended);

/* @count frames of the same caps, which must succeed. */
void record (const gchar *path, const gchar *properties, const gchar *caps, guint count);

/* A source called "file" and an appsink called "sink", set to PLAYING. */
GstElement *replay (const gchar *path, const gchar *properties);

/* The next frame must be number @n of @caps. */
GstBuffer *expect_frame (GstElement *pipeline, const gchar *caps, guint n);

/* Frames @first to @end - 1 must come, and then the end. */
void expect_frames (GstElement *pipeline, const gchar *caps, guint first, guint end);

gint64 size_of_file (const gchar *path);
