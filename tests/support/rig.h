/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Elements in a GstHarness, or a whole pipeline, with a bus to look at. */
#pragma once

#include <gst/app/app.h>
#include <gst/check/gstharness.h>

#include "support/reference.h"
#include "support/suite.h"

#define ROUND_TRIP "gpuupload name=up ! gpudownload name=down"
#define PROCESS "gpuupload name=up ! gpuprocess name=process ! gpudownload name=down"
#define MOCK_ROUND_TRIP "gpuupload name=up device=" MOCK " ! gpudownload name=down"
#define MOCK_PROCESS \
  "gpuupload name=up device=" MOCK " ! gpuprocess name=process ! gpudownload name=down"

#define VIDEO(format, width, height) \
  "video/x-raw,framerate=30/1,format=" #format ",width=" #width ",height=" #height

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstHarness, gst_harness_teardown)

/* Either caps may be NULL. The line may end in a sink. */
GstHarness *rig_new (const gchar *line, const gchar *in_caps, const gchar *out_caps);

/* Takes over @input, and returns what comes out for it. */
GstBuffer *rig_convert (GstHarness *h, GstBuffer *input);

/* A YUY2 frame on the device under test, with a crop meta that starts in the middle of a pair of
 * pixels. Its caps are SPLIT_CROP. */
GstBuffer *split_crop_buffer_new (void);
#define SPLIT_CROP "video/x-raw(memory:GPUMemory),format=YUY2,width=4,height=2,framerate=30/1"

GstVideoInfo get_pad_info (GstPad *pad);
GstVideoInfo rig_get_input_info (GstHarness *h);
GstVideoInfo rig_get_output_info (GstHarness *h);

/* Asks the elements for a pool as a source would, and activates it. */
GstBufferPool *rig_get_proposed_pool (GstHarness *h);

/* Passes @input through, and compares the output with the reference. Its "in" and "out" are set
 * here. Does not take over @input. */
void rig_check (GstHarness *h, GstBuffer *input, Reference reference);

/* Sends a frame of noise, and compares the output with the reference. */
void rig_check_noise (GstHarness *h, guint32 seed);

/* Sends a pointer's position upstream, and gives what arrives there. */
void rig_move_pointer (
    GstHarness *h, gdouble x, gdouble y, gdouble *upstream_x, gdouble *upstream_y);

/* A pipeline that is not started yet. */
GstElement *pipeline_new (const gchar *format, ...) G_GNUC_PRINTF (1, 2);

/* Plays to the end. Fails on an error; take_reports() gives the warnings. */
void pipeline_play (GstElement *pipeline);

/* Plays until it ends, and gives GST_MESSAGE_EOS or GST_MESSAGE_ERROR. */
GstMessageType pipeline_finish (GstElement *pipeline);

/* Sets it to NULL and frees it. */
void pipeline_free (GstElement *pipeline);

typedef GstElement Pipeline;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Pipeline, pipeline_free)

/* The child called @name; no reference is added. */
gpointer child (GstElement *bin, const gchar *name);

guint64 stat_of (GstElement *bin, const gchar *name, const gchar *field);

/* By the elements called up, process and down together. */
guint64 count_allocations (GstElement *bin);

/* The texts of the errors and warnings that our elements have posted since the last call, one per
 * line, each after "error: " or "warning: ". */
gchar *take_reports (GstElement *bin);

/* Fails unless those texts are as many as the lines of @pattern, and match it as a glob. */
void assert_reports (GstElement *bin, const gchar *pattern);

GstVideoInfo info_of (const gchar *text);

/* Bytes that are all @value. */
GstBuffer *flat_buffer_new (gsize size, guint8 value);
gboolean buffer_is_flat (GstBuffer *buffer, guint8 value);
gboolean buffers_are_equal (GstBuffer *a, GstBuffer *b);
gboolean frames_are_equal (const GstVideoInfo *info, GstBuffer *a, GstBuffer *b);
