/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compares a spread of samples of a job's output with the tests' reference. */
#pragma once

#include "bench/jobs/job.h"

typedef struct {
  gboolean is_checked; /* FALSE if the job asks for something that the check cannot follow */
  gboolean is_wrong;
  double error; /* the largest, in codes */
} Verdict;

/* @source is the input in the default layout. @output is downloaded by mapping it. */
Verdict verify (const Job *job, GstBuffer *source, GstBuffer *output, const GstCaps *out_caps);
