/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A job says what an element does to a frame, in one line of text:
 *
 *   INPUT ! PROPERTIES ! OUTPUT       NV12@1920x1080 ! scale-method=lanczos ! BGRx@1280x720
 *   INPUT ! OUTPUT                    P010_10LE,colorimetry=bt2100-pq ! NV12
 *
 * Each end is FORMAT[@WIDTHxHEIGHT][,FIELD=VALUE...], or whole caps without a memory feature. The
 * input is 4K unless it says otherwise, and the element chooses what the output leaves open. The
 * output "tensor" selects gputensor in place of gpuprocess, and the output "deinterlaced" selects
 * gpudeinterlace.
 *
 * Two more fields lay the input out: "pad" adds bytes to every row, and "gap" between planes.
 * gpuupload keeps such a layout on the GPU while it grows the frame by no more than a quarter.
 *
 * Among the properties, @cube stands for the path of a 33-point colour table, and @edges for that
 * of the example kernel. */
#pragma once

#include "support/assets.h"

#define JOB_CUBE_SIZE 33

typedef struct {
  GstCaps *in_caps, *out_caps;
  GstGpuFrameInfo in;
  int pad, gap;
  gboolean is_tensor, deinterlaces;
  gchar *properties; /* as a launch line has them */
  gchar **settings;  /* the same, as one unquoted "name=value" each */
  TempFile *cube, *edges;
} Job;

/* Divides the sides of both ends by @shrink. Prints the reason and returns NULL if @text is bad. */
Job *job_new (const gchar *text, int shrink);

void job_free (Job *job);

/* Returns the value that the job gives to the property @name, or NULL. */
const gchar *job_get (const Job *job, const gchar *name);

/* The same as a number, which is @fallback if the job leaves the property alone. */
double job_get_number (const Job *job, const gchar *name, double fallback);

/* Returns whether the job sets no property but those in @names, which end with NULL. */
gboolean job_sets_only (const Job *job, const gchar *const *names);

/* Returns the part of the input that the crop properties leave. */
GstVideoRectangle job_get_crop (const Job *job);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Job, job_free)
