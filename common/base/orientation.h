/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Follows the image-orientation tag for an element that has a video-direction, or that records.
 *
 * As in videoflip, the stream's tag overrides the global one, a list with no orientation withdraws
 * the last of its scope, and another stream starts upright. A picture is turned upright only once:
 * the element tells downstream when it has done so, and notices when upstream has. */
#pragma once

#include <gst/base/gstbasesrc.h>
#include <gst/video/video.h>

/* All zeros is the state before any tag. It is for the streaming thread. */
typedef struct {
  /* Each has an entry for each GstTagScope. */
  GstEvent *events[2];   /* the last, if it has an orientation */
  gboolean is_done[2];   /* an element upstream has made that turn, and left the tag */
  gboolean is_hidden[2]; /* downstream was told that the picture is upright */

  gchar *stream_id;
} GstGpuOrientation;

void gst_gpu_orientation_clear (GstGpuOrientation *orientation);

/* In these, @asked is the value of the element's property. */

/* The direction in which to turn frames now, which is never auto. */
GstVideoOrientationMethod gst_gpu_orientation_resolve (
    const GstGpuOrientation *orientation, GstVideoOrientationMethod asked);

/* Takes over any @event that has come to @sinkpad, and returns the one for downstream. */
GstEvent *gst_gpu_orientation_take_event (GstGpuOrientation *orientation, GstPad *sinkpad,
    GstEvent *event, GstVideoOrientationMethod asked);

/* Before each frame: sends the tags again if what downstream was told has become untrue. */
void gst_gpu_orientation_update_tags (
    GstGpuOrientation *orientation, GstPad *srcpad, GstVideoOrientationMethod asked);

/* A recording keeps the turn that is still to be made in an image-orientation field of its caps. */

/* Takes note of any @event that has come to @sinkpad, and says whether that turn has changed. */
gboolean gst_gpu_orientation_watch (
    GstGpuOrientation *orientation, GstPad *sinkpad, GstEvent *event);

/* A copy of @caps that has the field, unless frames are upright. */
GstCaps *gst_gpu_orientation_record (const GstGpuOrientation *orientation, const GstCaps *caps);

/* Makes @src send the tag for the @recorded caps before its next frame, unless downstream has it.
 */
void gst_gpu_orientation_replay (GstBaseSrc *src, const GstCaps *recorded);
