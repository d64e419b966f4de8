/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* gpuipcsink and gpuipcsrc, with both ends in this process. tests/python/test_ipc.py kills them. */
#include <glib/gstdio.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "interop/ipc-protocol.h"
#include "memory/slab.h"
#include "memory/tensor-meta.h"
#include "plugins/ipc/description.h"
#include "support/numbered.h"
#include "support/usage.h"

#define GREY "video/x-raw,format=GRAY8,width=64,height=32," NUMBERED_RATE
#define SIZE ((gsize) 64 * 32)
#define READER "gpuipcsrc name=src socket-path=%s ! "
#define READ_ALL READER "gpudownload ! fakesink name=sink"

static const gchar *
socket_path (void)
{
  static gchar path[100];

  g_snprintf (path, sizeof path, "%s/socket", g_get_user_cache_dir ());
  return path;
}

static guint
count_readers (GstElement *sink)
{
  guint count;

  g_object_get (sink, "readers", &count, NULL);
  return count;
}

static GstElement *
start (GstElement *pipeline)
{
  fail_if (gst_element_set_state (pipeline, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE);
  return pipeline;
}

static GstHarness *
writer_new (const gchar *device, const gchar *properties)
{
  g_autofree gchar *line =
      g_strdup_printf ("gpuupload name=up device=%s ! gpuipcsink name=ipc sync=false async=false "
                       "socket-path=%s %s",
          device ? device : gst_gpu_default_device (), socket_path (), properties);

  return rig_new (line, GREY, NULL);
}

static GstElement *
reader_new (GstHarness *writer)
{
  GstElement *sink = child (writer->element, "ipc");
  const guint before = count_readers (sink);
  GstElement *reader = start (pipeline_new (
      READER "appsink name=sink sync=false async=false enable-last-sample=false", socket_path ()));

  wait_until (count_readers (sink) > before);
  return reader;
}

static void
send_flat (GstHarness *writer, guint8 value)
{
  GstBuffer *buffer = flat_buffer_new (SIZE, value);

  GST_BUFFER_PTS (buffer) = value * NUMBERED_TIME;
  fail_unless_equals_int (gst_harness_push (writer, buffer), GST_FLOW_OK);
}

static GstSample *
pull (GstElement *reader)
{
  g_autoptr (GstSample) sample =
      gst_app_sink_try_pull_sample (child (reader, "sink"), 20 * GST_SECOND);

  fail_unless (sample);
  return gst_sample_copy (sample);
}

static const struct {
  const gchar *line;
  guint n_copies;
} routes[] = {
  { "gpuupload", 0 },
  { "gpuupload ! gpuprocess video-direction=180 ! queue", 0 },
  { "gpuupload ! gputensor dtype=uint8 width=16", 0 },
  { "gpuupload ! gpucompositor", 0 },
  { "gpuupload ! tee name=t ! queue ! gpudownload ! fakesink t. ! queue", 60 },
  { "videocrop left=3 top=2 right=1 ! gpuupload ! gpuoverlay", 60 },
};

GST_START_TEST (every_frame_arrives_and_is_copied_only_if_need_be)
{
  g_autoptr (Pipeline) reader = start (pipeline_new (READ_ALL, socket_path ()));
  Checker *checker = check_numbers (child (reader, "sink"), FALSE);
  g_autoptr (Pipeline) writer =
      pipeline_new ("videotestsrc name=src num-buffers=60 ! " GREY " ! %s ! gpuipcsink name=ipc "
                    "sync=false wait-for-connection=true max-held=60 socket-path=%s",
          routes[__i__].line, socket_path ());

  number_frames (child (writer, "src"));
  pipeline_play (writer);
  pipeline_play (reader);
  checker_assert (checker);
  fail_unless_equals_int (g_atomic_int_get (&checker->n_frames), 60);
  fail_unless_equals_int (stat_of (writer, "ipc", "frames-on-device"), routes[__i__].n_copies);
  fail_unless_equals_int (stat_of (writer, "ipc", "bytes-transferred"), 0);
  assert_reports (reader, "");
}
GST_END_TEST;

GST_START_TEST (times_flags_and_metas_arrive)
{
  g_autoptr (GstHarness) writer = writer_new (NULL, "");
  g_autoptr (Pipeline) reader = reader_new (writer);
  g_autoptr (GstCaps) ntp = gst_caps_new_empty_simple ("timestamp/x-ntp");
  GstBuffer *in = flat_buffer_new (SIZE, 7);
  GstSegment segment;

  gst_segment_init (&segment, GST_FORMAT_TIME);
  segment.start = 100 * GST_SECOND;
  segment.time = 3 * GST_SECOND;
  gst_harness_push_event (writer, gst_event_new_segment (&segment));
  gst_harness_push_event (
      writer, gst_event_new_tag (gst_tag_list_new (GST_TAG_IMAGE_ORIENTATION, "rotate-90", NULL)));

  in->pts = 101 * GST_SECOND;
  in->duration = 5;
  in->offset = 6;
  GST_BUFFER_FLAG_SET (in, GST_VIDEO_BUFFER_FLAG_TFF);
  gst_video_region_of_interest_meta_add_param (
      gst_buffer_add_video_region_of_interest_meta (in, "caf\xe9 \"1\"", 1, 2, 3, 4),
      gst_structure_new ("detection", "confidence", G_TYPE_DOUBLE, 0.25, NULL));
  gst_buffer_add_reference_timestamp_meta (in, ntp, 77, 88);
  gst_buffer_add_video_time_code_meta_full (in, 25, 1, NULL, 0, 1, 2, 3, 4, 0);
  gst_gpu_buffer_set_tensor_meta (in, &(GstGpuTensorMeta){ .width = 9, .offset_y = -0.5 });
  gst_meta_register_custom ("TestMeta", (const gchar *[]){ NULL }, NULL, NULL, NULL);
  gst_structure_set (gst_custom_meta_get_structure (gst_buffer_add_custom_meta (in, "TestMeta")),
      "answer", G_TYPE_INT, 42, NULL);
  fail_unless_equals_int (gst_harness_push (writer, in), GST_FLOW_OK);

  g_autoptr (GstSample) sample = pull (reader);
  GstBuffer *out = gst_sample_get_buffer (sample);
  GstVideoRegionOfInterestMeta *region = gst_buffer_get_video_region_of_interest_meta_id (out, 0);
  double confidence = 0;

  fail_unless (buffer_is_flat (out, 7));
  fail_unless (out->pts == 101 * GST_SECOND && out->duration == 5 && out->offset == 6);
  fail_unless (GST_BUFFER_FLAG_IS_SET (out, GST_VIDEO_BUFFER_FLAG_TFF));
  fail_unless_equals_uint64 (
      gst_segment_to_stream_time (gst_sample_get_segment (sample), GST_FORMAT_TIME, out->pts),
      4 * GST_SECOND);
  fail_unless (gst_segment_to_running_time (gst_sample_get_segment (sample), GST_FORMAT_TIME,
                   out->pts) <= gst_element_get_current_running_time (reader));
  fail_unless_equals_string (g_quark_to_string (region->roi_type), "caf\xe9 \"1\"");
  fail_unless (region->x == 1 && region->y == 2 && region->w == 3 && region->h == 4);
  gst_structure_get_double (region->params->data, "confidence", &confidence);
  fail_unless_equals_float (confidence, 0.25);
  fail_unless_equals_int (gst_buffer_get_reference_timestamp_meta (out, ntp)->timestamp, 77);
  fail_unless_equals_int (gst_buffer_get_video_time_code_meta (out)->tc.seconds, 3);
  fail_unless_equals_float (gst_gpu_buffer_get_tensor_meta (out)->offset_y, -0.5);
  fail_unless (gst_structure_has_field (
      gst_custom_meta_get_structure (gst_buffer_get_custom_meta (out, "TestMeta")), "answer"));

  const GstElement *sink = child (reader, "sink");
  g_autoptr (GstEvent) tags = gst_pad_get_sticky_event (sink->sinkpads->data, GST_EVENT_TAG, 0);
  g_autofree gchar *text = gst_structure_to_string (gst_event_get_structure (tags));
  fail_unless (strstr (text, "rotate-90"));
}
GST_END_TEST;

GST_START_TEST (a_timestamp_may_have_types_that_only_the_writer_knew)
{
  g_autoptr (GstCaps) clock =
      gst_caps_new_simple ("timestamp/x-acme", "unit", GST_TYPE_FORMAT, GST_FORMAT_TIME, NULL);
  g_autoptr (GstBuffer) in = gst_buffer_new ();
  g_autoptr (GstBuffer) out = gst_buffer_new ();
  GstGpuFrameTimes times = { 0 };
  gsize size;

  gst_buffer_add_reference_timestamp_meta (in, clock, 77, 88);
  gpointer sent = g_bytes_unref_to_data (gst_gpu_description_write (in, GREY, &times, NULL), &size);
  g_autoptr (GBytes) description = g_bytes_new_take (sent, size);
  memcpy (memmem (sent, size, "GstFormat", 9), "AcmeClock", 9);

  g_autofree gchar *caps = gst_gpu_description_read (description, out, &times, NULL);
  fail_unless_equals_string (caps, GREY);

  const GstReferenceTimestampMeta *stamp = gst_buffer_get_reference_timestamp_meta (out, NULL);
  fail_unless_equals_int (stamp->timestamp, 77);
  fail_unless_equals_string (
      gst_structure_get_string (gst_caps_get_structure (stamp->reference, 0), "unit"), "time");
}
GST_END_TEST;

GST_START_TEST (a_frame_is_sent_when_it_is_written_and_the_stream_does_not_wait)
{
  mock_close_gate (GST_GPU_WORK_UPLOAD);

  g_autoptr (GstHarness) writer = writer_new (MOCK, "");
  g_autoptr (Pipeline) reader = reader_new (writer);

  send_flat (writer, 1);
  send_flat (writer, 2);
  let_threads_run ();
  fail_unless_equals_int (stat_of (reader, "src", "frames"), 0);
  mock_open_gate ();
  for (guint8 value = 1; value <= 2; value++) {
    g_autoptr (GstSample) sample = pull (reader);

    fail_unless (buffer_is_flat (gst_sample_get_buffer (sample), value));
  }
}
GST_END_TEST;

GST_START_TEST (a_reader_that_holds_too_many_loses_frames_alone)
{
  g_autoptr (GstHarness) writer = writer_new (NULL, "max-held=3");
  g_autoptr (Pipeline) slow = reader_new (writer);
  g_autoptr (Pipeline) quick = start (pipeline_new (
      READER "fakesink name=sink async=false enable-last-sample=false", socket_path ()));
  GstElement *sink = child (writer->element, "ipc");

  wait_until (count_readers (sink) == 2);
  for (guint8 value = 1; value <= 10; value++) {
    send_flat (writer, value);
    wait_until (stat_of (quick, "src", "frames") == value);
    let_threads_run ();
  }
  fail_unless_equals_int (stat_of (writer->element, "ipc", "frames-dropped"), 7);

  for (guint8 value = 1; value <= 3; value++) {
    g_autoptr (GstSample) sample = pull (slow);

    fail_unless (buffer_is_flat (gst_sample_get_buffer (sample), value));
  }
  wait_until ((send_flat (writer, 11), stat_of (slow, "src", "frames") > 3));

  g_autoptr (GstSample) next = pull (slow);
  fail_unless (GST_BUFFER_IS_DISCONT (gst_sample_get_buffer (next)));
  fail_unless (stat_of (slow, "src", "frames-dropped") >= 7);
}
GST_END_TEST;

/* The frame outlives the reader, the writer's sink, or both, while upstream's pool goes on. */
GST_START_TEST (a_frame_that_is_held_stays_whole)
{
  g_autoptr (GstHarness) writer = writer_new (NULL, "");
  g_autoptr (Pipeline) reader = reader_new (writer);
  GstElement *sink = child (writer->element, "ipc");

  send_flat (writer, 1);
  g_autoptr (GstSample) held = pull (reader);
  if (__i__ & 1)
    g_clear_pointer (&reader, pipeline_free);
  if (__i__ & 2) {
    gst_element_set_state (sink, GST_STATE_NULL);
    gst_element_set_state (sink, GST_STATE_PLAYING);
  }
  for (guint8 value = 2; value < 40; value++)
    send_flat (writer, value);
  gst_harness_push_event (writer, gst_event_new_eos ());

  fail_unless (buffer_is_flat (gst_sample_get_buffer (held), 1));
}
GST_END_TEST;

GST_START_TEST (a_reader_writes_only_to_a_copy)
{
  g_autoptr (GstHarness) writer = writer_new (NULL, "");
  g_autoptr (Pipeline) first = reader_new (writer);
  g_autoptr (Pipeline) second = reader_new (writer);

  send_flat (writer, 1);
  g_autoptr (GstSample) ours = pull (first);
  g_autoptr (GstSample) theirs = pull (second);
  g_autoptr (GstBuffer) changed = gst_buffer_copy (gst_sample_get_buffer (ours));

  fail_unless (GST_MEMORY_IS_READONLY (gst_buffer_peek_memory (changed, 0)));
  gst_buffer_memset (changed, 0, 2, SIZE);
  fail_unless (buffer_is_flat (changed, 2) && buffer_is_flat (gst_sample_get_buffer (theirs), 1));
}
GST_END_TEST;

GST_START_TEST (caps_change_and_a_late_reader_hears_of_the_end)
{
  g_autoptr (GstHarness) writer = writer_new (NULL, "");
  g_autoptr (Pipeline) reader = reader_new (writer);

  for (gint width = 4; width < 3000; width *= 3) {
    g_autofree gchar *caps =
        g_strdup_printf ("video/x-raw,format=GRAY8,height=1000,framerate=0/1,width=%d", width);

    gst_harness_set_src_caps_str (writer, caps);
    gst_harness_push (writer, flat_buffer_new ((gsize) 1000 * width, (guint8) width));

    g_autoptr (GstSample) sample = pull (reader);
    GstVideoInfo info;
    fail_unless (gst_video_info_from_caps (&info, gst_sample_get_caps (sample)));
    fail_unless_equals_int (info.width, width);
    fail_unless (buffer_is_flat (gst_sample_get_buffer (sample), (guint8) width));
  }
  gst_harness_push_event (writer, gst_event_new_eos ());

  g_autoptr (Pipeline) late = pipeline_new (READ_ALL, socket_path ());
  pipeline_play (late);
  wait_until (gst_app_sink_is_eos (child (reader, "sink")));
}
GST_END_TEST;

static int
connect_by_hand (void)
{
  struct sockaddr_un address;

  fail_unless (gst_gpu_ipc_get_address (socket_path (), &address, NULL));
  return gst_gpu_ipc_connect (&address);
}

static GstGpuIpcReceipt
receive_by_hand (int socket, GstGpuIpcMessage *message)
{
  fail_unless (poll (&(struct pollfd){ socket, POLLIN }, 1, 20000) == 1);
  return gst_gpu_ipc_receive (socket, message, NULL);
}

GST_START_TEST (a_descriptor_gives_one_frame_for_reading)
{
  g_autoptr (GstHarness) other = rig_new ("gpuupload device=" MOCK, GREY, NULL);
  g_autoptr (GstBuffer) secret = rig_convert (other, flat_buffer_new (SIZE, 99));
  g_autoptr (GstHarness) writer = writer_new (MOCK, "wait-for-connection=true");
  g_auto (GstGpuIpcMessage) message = GST_GPU_IPC_MESSAGE_INIT;
  const int socket = connect_by_hand ();
  gsize sum = 0;

  send_flat (writer, 1);
  fail_unless_equals_int (receive_by_hand (socket, &message), GST_GPU_IPC_RECEIVED);

  const gsize size = message.header.memory_size;
  guint8 *memory = mmap (NULL, size, PROT_READ, MAP_SHARED, message.fd, 0);
  for (gsize i = 0; i < size; i++)
    sum += memory[i];
  fail_unless_equals_int (sum, SIZE);
  fail_unless (ftruncate (message.fd, 0) != 0);
  munmap (memory, size);
  close (socket);
}
GST_END_TEST;

GST_START_TEST (a_reader_that_breaks_the_protocol_is_refused)
{
  g_autoptr (GstHarness) writer = writer_new (NULL, "");
  g_autoptr (Pipeline) reader = reader_new (writer);
  g_auto (GstGpuIpcMessage) message = GST_GPU_IPC_MESSAGE_INIT;
  const int socket = connect_by_hand ();
  g_autofree gchar *reports = NULL;

  if (__i__ == 0)
    fail_unless (send (socket, "GET / HTTP/1.0\r\n", 16, 0) == 16);
  else
    gst_gpu_ipc_send (
        socket, &(GstGpuIpcMessage){ .header = { .kind = GST_GPU_IPC_RELEASE }, .fd = socket });
  fail_unless_equals_int (receive_by_hand (socket, &message), GST_GPU_IPC_CLOSED);
  close (socket);

  wait_until ((g_free (reports), *(reports = take_reports (writer->element))));
  fail_unless (strstr (reports, __i__ == 0 ? "does not speak" : "not the release of a frame"));
  send_flat (writer, 1);
  gst_sample_unref (pull (reader));
}
GST_END_TEST;

static const gchar *const complaints[] = {
  "*speaks version 2 of the protocol*",
  "*message is too short*",
  "*cannot start at*",
  "*came without its memory*",
  "*is not * bytes of sealed memory*",
  "*frames are on GPU-1, which this process cannot use*",
  "*description is damaged*",
};

/* A real frame is passed on to a reader, with one thing wrong. */
GST_START_TEST (a_malformed_frame_is_an_error_that_says_why)
{
  g_autoptr (GstHarness) writer = writer_new (MOCK, "wait-for-connection=true");
  g_auto (GstGpuIpcMessage) message = GST_GPU_IPC_MESSAGE_INIT;
  GstGpuIpcHeader *header = &message.header;
  g_autofree gchar *path = g_strconcat (socket_path (), "-relay", NULL);
  const int upstream = connect_by_hand (), listener = gst_gpu_ipc_open_socket ();
  struct sockaddr_un address;

  mock_device ();
  send_flat (writer, 1);
  fail_unless_equals_int (receive_by_hand (upstream, &message), GST_GPU_IPC_RECEIVED);
  gst_gpu_ipc_get_address (path, &address, NULL);
  fail_if (bind (listener, (struct sockaddr *) &address, sizeof address) || listen (listener, 1));

  g_autoptr (Pipeline) reader = start (pipeline_new (READ_ALL, path));
  fail_unless (poll (&(struct pollfd){ listener, POLLIN }, 1, 20000) == 1);
  const int downstream = accept (listener, NULL, NULL);

  header->version += __i__ == 0;
  header->offset += __i__ == 2 ? header->memory_size : 0;
  header->memory_size <<= __i__ == 4;
  if (__i__ == 3) {
    close (message.fd);
    message.fd = -1;
  }
  if (__i__ == 5)
    g_strlcpy (header->device, "GPU-1", sizeof header->device);
  if (__i__ == 6)
    g_clear_pointer (&message.description, g_bytes_unref);
  if (__i__ <= 1)
    fail_unless (send (downstream, header, sizeof *header - 1, 0) > 0);
  else
    fail_unless (gst_gpu_ipc_send (downstream, &message));

  fail_unless_equals_int (pipeline_finish (reader), GST_MESSAGE_ERROR);
  g_autofree gchar *reports = take_reports (reader);
  fail_unless (g_pattern_match_simple (complaints[__i__], reports), "%s", reports);
  close (downstream);
  close (listener);
  close (upstream);
  g_unlink (path);
}
GST_END_TEST;

static void
assert_refused (const gchar *path, const gchar *reason)
{
  g_autoptr (Pipeline) pipeline = pipeline_new ("videotestsrc ! gpuupload ! gpuipcsink name=ipc");

  g_object_set (child (pipeline, "ipc"), "socket-path", path, NULL);
  fail_unless_equals_int (pipeline_finish (pipeline), GST_MESSAGE_ERROR);
  assert_reports (pipeline, reason);
}

GST_START_TEST (only_a_stale_socket_is_replaced)
{
  g_autofree gchar *endless = g_strnfill (200, 'a');
  const int stale = gst_gpu_ipc_open_socket ();
  struct sockaddr_un address;
  GStatBuf status;

  assert_refused (NULL, "error: No socket-path is set.");
  assert_refused (endless, "error: *longer than the 107 bytes*");
  assert_refused ("/nonexistent/socket", "error: Cannot listen at /nonexistent/socket: No such*");
  g_file_set_contents (socket_path (), "precious", -1, NULL);
  assert_refused (socket_path (), "error: *that is not a socket*");
  fail_unless (g_unlink (socket_path ()) == 0);

  gst_gpu_ipc_get_address (socket_path (), &address, NULL);
  fail_if (bind (stale, (struct sockaddr *) &address, sizeof address));
  close (stale);
  for (guint mode = 0600; mode <= 0660; mode += 060) {
    g_autoptr (GstHarness) writer = writer_new (NULL, mode == 0600 ? "" : "socket-mode=0660");

    assert_refused (socket_path (), "error: *it is in use*");
    fail_unless (g_stat (socket_path (), &status) == 0);
    fail_unless_equals_int (status.st_mode & 0777, mode);
  }
  fail_if (g_file_test (socket_path (), G_FILE_TEST_EXISTS));
}
GST_END_TEST;

GST_START_TEST (both_stop_while_they_wait_for_the_other)
{
  g_autoptr (Pipeline) pipeline = start (__i__ == 0
          ? pipeline_new (READ_ALL, socket_path ())
          : pipeline_new ("videotestsrc ! gpuupload ! gpuipcsink wait-for-connection=true "
                          "socket-path=%s",
                socket_path ()));

  let_threads_run ();
  gst_element_set_state (pipeline, GST_STATE_PAUSED);
  start (pipeline);
  let_threads_run ();
  fail_unless_equals_int (
      gst_element_set_state (pipeline, GST_STATE_NULL), GST_STATE_CHANGE_SUCCESS);
  assert_reports (pipeline, "");
}
GST_END_TEST;

/* Setting the property takes the lock that each change of state needs. */
GST_START_TEST (a_writer_that_waits_for_a_reader_pauses_and_seeks)
{
  g_autoptr (Pipeline) writer =
      start (pipeline_new ("videotestsrc ! " GREY " ! gpuupload ! gpuipcsink name=ipc sync=false "
                           "wait-for-connection=true socket-path=%s",
          socket_path ()));

  for (int i = 0; i < 3; i++) {
    fail_unless_equals_int (
        gst_element_get_state (writer, NULL, NULL, 20 * GST_SECOND), GST_STATE_CHANGE_SUCCESS);
    let_threads_run ();
    g_object_set (child (writer, "ipc"), "async", TRUE, NULL);
    if (i == 0)
      gst_element_set_state (writer, GST_STATE_PAUSED);
    else if (i == 1)
      start (writer);
    else
      fail_unless (
          gst_element_seek_simple (writer, GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 7 * GST_SECOND));
  }

  g_autoptr (Pipeline) reader =
      start (pipeline_new (READER "appsink name=sink sync=false", socket_path ()));
  g_autoptr (GstSample) sample = pull (reader);
  fail_unless_equals_uint64 (gst_sample_get_buffer (sample)->pts, 7 * GST_SECOND);
  assert_reports (writer, "");
}
GST_END_TEST;

GST_START_TEST (a_hundred_readers_come_and_go)
{
  GstGpuDevice *device = gst_gpu_context_get_device (suite_context ());
  Pipeline *readers[10] = { NULL };
  Checker *checkers[G_N_ELEMENTS (readers)];

  gst_gpu_context_trim (suite_context ());
  const guint n_descriptors = count_descriptors ();
  const guint64 size = gst_gpu_slabs_get_size (device, GST_GPU_HEAP_DEVICE);
  Pipeline *writer = pipeline_new ("videotestsrc name=src ! " GREY " ! gpuupload ! gpuipcsink "
                                   "name=ipc max-held=128 socket-path=%s",
      socket_path ());

  number_frames (child (writer, "src"));
  start (writer);
  for (gsize n = 0; n < 100 + G_N_ELEMENTS (readers); n++) {
    const gsize i = n % G_N_ELEMENTS (readers);

    if (readers[i]) {
      wait_until (g_atomic_int_get (&checkers[i]->n_frames) > 0);
      if (stat_of (readers[i], "src", "frames-dropped") == 0)
        checker_assert (checkers[i]);
      g_clear_pointer (&readers[i], pipeline_free);
    }
    if (n < 100) {
      readers[i] = pipeline_new (READ_ALL, socket_path ());
      checkers[i] = check_numbers (child (readers[i], "sink"), TRUE);
      start (readers[i]);
    }
  }
  wait_until (count_readers (child (writer, "ipc")) == 0);
  assert_reports (writer, "");
  pipeline_free (writer);

  wait_until ((gst_gpu_context_trim (suite_context ()), count_descriptors () <= n_descriptors));
  fail_unless (gst_gpu_slabs_get_size (device, GST_GPU_HEAP_DEVICE) <= size);
}
GST_END_TEST;

void
add_tests (TCase *tests)
{
  tcase_add_loop_test (
      tests, every_frame_arrives_and_is_copied_only_if_need_be, 0, G_N_ELEMENTS (routes));
  tcase_add_test (tests, times_flags_and_metas_arrive);
  tcase_add_test (tests, a_timestamp_may_have_types_that_only_the_writer_knew);
  tcase_add_test (tests, a_frame_is_sent_when_it_is_written_and_the_stream_does_not_wait);
  tcase_add_test (tests, a_reader_that_holds_too_many_loses_frames_alone);
  tcase_add_loop_test (tests, a_frame_that_is_held_stays_whole, 0, 4);
  tcase_add_test (tests, a_reader_writes_only_to_a_copy);
  tcase_add_test (tests, caps_change_and_a_late_reader_hears_of_the_end);
  tcase_add_test (tests, a_descriptor_gives_one_frame_for_reading);
  tcase_add_loop_test (tests, a_reader_that_breaks_the_protocol_is_refused, 0, 2);
  tcase_add_loop_test (
      tests, a_malformed_frame_is_an_error_that_says_why, 0, G_N_ELEMENTS (complaints));
  tcase_add_test (tests, only_a_stale_socket_is_replaced);
  tcase_add_loop_test (tests, both_stop_while_they_wait_for_the_other, 0, 2);
  tcase_add_test (tests, a_writer_that_waits_for_a_reader_pauses_and_seeks);
  tcase_add_test (tests, a_hundred_readers_come_and_go);
}
