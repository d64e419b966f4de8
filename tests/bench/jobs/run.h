/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* One run of the benchmark of frames that are on the GPU, and the parts that it can have. */
#pragma once

#include "bench/jobs/feed.h"
#include "bench/jobs/verify.h"

typedef struct {
  /* These come from the command line. */
  gchar **patterns;
  int n_frames; /* 0 leaves the number to each part */
  int shrink, every, seed;
  gboolean prints_all, is_timed, is_cold, with_peers, with_check;

  int gpu;          /* -1 on the cpu device */
  double copy_rate; /* bytes read plus written in a microsecond, or NAN */
  gboolean failed;
} Bench;

/* What our elements made of a job. */
typedef struct {
  Reading reading;
  double bytes; /* that the job has to read and write */
  Verdict verdict;
} Outcome;

typedef struct {
  const gchar *name, *job;
} Row;

/* A wide-angle lens on a 4K sensor, as a property. */
#define LENS "undistort=\"<2600,2600,1920,1080,-0.2,0.05,0.001,-0.001,0.01>\""

/* The jobs that have targets. The last has no name. */
extern const Row target_rows[];

/* Returns whether the patterns on the command line select @name. */
gboolean bench_wants (const Bench *bench, const gchar *name);

/* Returns whether the device can run the job @text. */
gboolean bench_can_run (const Bench *bench, const gchar *text);

FeedOptions bench_get_feed_options (const Bench *bench);

/* Returns the bytes of the job's cropped input, plus those of the feed's latest output. */
double count_bytes (const Job *job, const Feed *feed);

/* Times and checks a job with our elements. An error or a wrong frame fails the run. */
Outcome bench_run_job (Bench *bench, const gchar *text);

/* Prints a tab and @value, or a dash if it is not a finite number. */
void print_cell (double value, int decimals);

/* These print the cells of OUTCOME_START and OUTCOME_END. The second ends and flushes the line. */
#define OUTCOME_START "us\tfloor-us\tfloors"
#define OUTCOME_END "frame\terror\tkernels"
void print_outcome_start (const Bench *bench, const gchar *name, const Outcome *outcome);
void print_outcome_end (const Outcome *outcome);

/* Each part prints a table of its own. */
void run_table (Bench *bench);
void run_jobs (Bench *bench, gchar **texts);
void run_pairs (Bench *bench);
void run_geometries (Bench *bench, int count);
void run_stage_pairs (Bench *bench);
void run_scenes (Bench *bench);
void run_startup (Bench *bench);

/* Returns the names of the raw formats that gpuprocess can make. */
gchar **list_formats (void);

/* Returns whether nvcodec's converter is there and is wanted. */
gboolean bench_has_nvcodec (const Bench *bench);

/* A sweep prints this many of its worst rows. */
#define N_WORST 25
