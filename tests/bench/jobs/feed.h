/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Feeds an element with frames of noise that are on the GPU already.
 *
 * The pipeline is "upload ! element ! capsfilter ! fakesink", and it runs on the calling thread.
 * All frames are uploaded first, and caught as they leave the uploader. They are then pushed again
 * from that pad, one at a time, each after the last has ended. So no copy and no other frame runs
 * beside a timed kernel, and nothing is downloaded.
 *
 * The inputs are taken in turn, and the latest outputs are held so that the element's pool takes
 * turns too. Both rings are long enough that a frame has left the GPU's cache before its next use.
 * Our elements and nvcodec's get exactly the same treatment. */
#pragma once

#include "bench/jobs/job.h"
#include "bench/jobs/stopwatch.h"

typedef struct {
  gboolean is_peer; /* nvcodec runs in place of our elements */
  gboolean on_gpu;
  gboolean is_cold; /* else there is one input, and only the latest output is held */
  gboolean warms_up;
} FeedOptions;

typedef struct Feed Feed;

/* Starts the pipeline and uploads the job's frames. @properties are the element's. Prints the
 * reason and returns NULL if that fails. */
Feed *feed_new (const Job *job, const gchar *properties, const FeedOptions *options);

void feed_free (Feed *feed);

/* Asks the element for @caps, which have no memory feature, and times @n_frames. This can be
 * repeated with other caps. After an error, it prints the reason and returns NO_READING. */
Reading feed_measure (Feed *feed, const GstCaps *caps, int n_frames);

/* Times @call on the inputs and outputs of the last measurement, which it overwrites. */
Reading feed_measure_call (Feed *feed, void (*call) (const guint8 *src, guint8 *dst), int n_frames);

/* Waits for all work in the CUDA context of an @output of nvcodec. */
gboolean feed_wait_for_peer (GstBuffer *output);

/* Returns what every input holds, in the default layout and in host memory. */
GstBuffer *feed_get_source (const Feed *feed);

/* These return the latest output and its caps, which stay the feed's. */
GstBuffer *feed_get_output (Feed *feed);
const GstCaps *feed_get_output_caps (const Feed *feed);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Feed, feed_free)
