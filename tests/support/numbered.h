/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Streams whose frames tell their number, so that one which is lost, repeated, out of order or torn
 * shows. A frame's time gives its number, and every byte of it is a shade of grey that follows from
 * that. */
#pragma once

#include "support/rig.h"

#define NUMBERED_RATE "framerate=100/1"
#define NUMBERED_TIME (10 * GST_MSECOND)

/* Paints the buffers that leave @element. */
void number_frames (gpointer element);

typedef struct {
  gint n_frames;     /* atomic */
  gboolean may_skip; /* frames; set it before the stream starts */

  /*< private >*/
  GMutex lock;
  gint64 next;       /* -1 for any */
  gboolean is_fresh; /* the next segment says where the frames go on */
  gchar *fault;
} Checker;

/* Checks what @sink gets: grey, RGB with no padding, or tensors of bytes. The stream may be under
 * way already, if it @joins. The checker belongs to @sink. */
Checker *check_numbers (gpointer sink, gboolean joins);

/* The same for a stream that the test takes apart. @item is a buffer or an event, and @caps may be
 * NULL. */
Checker *checker_new (gboolean joins);
void checker_see (Checker *checker, GstCaps *caps, GstMiniObject *item);
void checker_free (Checker *checker);

/* For a stream that has stopped, and will start over. */
void checker_restart (Checker *checker);

/* Fails if any frame was wrong. */
void checker_assert (Checker *checker);
