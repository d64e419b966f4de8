/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "base/messages.h"
#include "base/caps.h"
#include "memory/budget.h"
#include "memory/layout.h"
#include "memory/log.h"
#include "util/error.h"

gboolean
gst_gpu_pad_is_flushing (GstPad *pad)
{
  g_autoptr (GMutexLocker) locker = g_mutex_locker_new (GST_OBJECT_GET_LOCK (pad));

  return GST_PAD_IS_FLUSHING (pad);
}

gboolean
gst_gpu_query_is_late (GstPad *pad, GstQuery *query)
{
  return GST_QUERY_IS_SERIALIZED (query) && gst_gpu_pad_is_flushing (pad);
}

#define DEVICE_FAILED "gst-gpu-device-failed"
#define PINNED_SHORTAGE "gst-gpu-pinned-shortage"

GstObject *
gst_gpu_get_pipeline (GstElement *element)
{
  GstObject *top = gst_object_ref (element);

  for (GstObject *parent; (parent = gst_object_get_parent (top)); top = parent)
    gst_object_unref (top);
  return top;
}

static gboolean
is_first_to_report (GstElement *element, const gchar *topic)
{
  g_autoptr (GstObject) pipeline = gst_gpu_get_pipeline (element);

  return g_object_replace_data (G_OBJECT (pipeline), topic, NULL, pipeline, NULL, NULL);
}

void
gst_gpu_report_reset (GstElement *element)
{
  g_autoptr (GstObject) pipeline = gst_gpu_get_pipeline (element);

  g_object_set_data (G_OBJECT (pipeline), DEVICE_FAILED, NULL);
  g_object_set_data (G_OBJECT (pipeline), PINNED_SHORTAGE, NULL);
}

/* Posts an error that is not from our own domain. One from GStreamer's four domains keeps its code,
 * because applications know those. */
static void
post_foreign_error (GstElement *element, const GError *error)
{
  const GQuark domain = error->domain;

  if (domain == GST_CORE_ERROR || domain == GST_LIBRARY_ERROR || domain == GST_RESOURCE_ERROR ||
      domain == GST_STREAM_ERROR)
    gst_element_message_full (element, GST_MESSAGE_ERROR, domain, error->code,
        g_strdup (error->message), NULL, __FILE__, GST_FUNCTION, __LINE__);
  else
    GST_ELEMENT_ERROR (element, LIBRARY, FAILED, ("%s", error->message),
        ("code %d of %s", error->code, g_quark_to_string (domain)));
}

/* An element that keeps quiet must not go on before the first one has posted its error. It may send
 * EOS next, and an application that saw that first would take the stream for complete. */
static void
post_device_error (GstElement *element, const GError *error)
{
  static GRecMutex lock;
  g_autoptr (GRecMutexLocker) locker = g_rec_mutex_locker_new (&lock);

  if (is_first_to_report (element, DEVICE_FAILED))
    GST_ELEMENT_ERROR (element, RESOURCE, FAILED, ("%s", error->message), (NULL));
}

GstFlowReturn
gst_gpu_report_error (GstElement *element, GstGpuStats *stats, const GError *error)
{
  if (error->domain != GST_GPU_ERROR) {
    post_foreign_error (element, error);
    return GST_FLOW_ERROR;
  }

  switch ((GstGpuError) error->code) {
    case GST_GPU_ERROR_BAD_FRAME:
      gst_gpu_stats_add (stats, GST_GPU_STAT_FRAMES_DROPPED, 1);
      GST_ELEMENT_WARNING (element, STREAM, FORMAT, ("%s Dropping it.", error->message), (NULL));
      return GST_BASE_TRANSFORM_FLOW_DROPPED;
    case GST_GPU_ERROR_FORMAT:
      GST_ELEMENT_ERROR (element, STREAM, FORMAT, ("%s", error->message), (NULL));
      return GST_FLOW_NOT_NEGOTIATED;
    case GST_GPU_ERROR_SETTINGS:
      GST_ELEMENT_ERROR (element, RESOURCE, SETTINGS, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_NO_DEVICE:
      GST_ELEMENT_ERROR (element, RESOURCE, NOT_FOUND, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_READ:
      GST_ELEMENT_ERROR (element, RESOURCE, READ, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_WRITE:
      GST_ELEMENT_ERROR (element, RESOURCE, WRITE, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_BUSY:
      GST_ELEMENT_ERROR (element, RESOURCE, BUSY, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_DISK_FULL:
    case GST_GPU_ERROR_NO_MEMORY:
      GST_ELEMENT_ERROR (element, RESOURCE, NO_SPACE_LEFT, ("%s", error->message), (NULL));
      break;
    case GST_GPU_ERROR_DEVICE:
      post_device_error (element, error);
      break;
  }
  return GST_FLOW_ERROR;
}

void
gst_gpu_report_bad_value (GstElement *element, const GError *error)
{
  GST_ELEMENT_WARNING (
      element, RESOURCE, SETTINGS, ("%s Keeping the last value.", error->message), (NULL));
}

void
gst_gpu_report_shortage (GstElement *element, GstGpuStats *stats, gboolean *seen)
{
  if (*seen || gst_gpu_stats_get (stats, GST_GPU_STAT_PINS_REFUSED) == 0)
    return;

  *seen = TRUE;
  if (is_first_to_report (element, PINNED_SHORTAGE)) {
    g_autofree gchar *used =
        g_format_size_full (gst_gpu_budget_get_used (), G_FORMAT_SIZE_IEC_UNITS);
    g_autofree gchar *limit =
        g_format_size_full (gst_gpu_budget_get_limit (), G_FORMAT_SIZE_IEC_UNITS);

    GST_ELEMENT_WARNING (element, RESOURCE, NO_SPACE_LEFT,
        ("No more pinned memory is available (%s in use, of a limit of %s), so some frames go "
         "through ordinary memory, which is slower. Raise GST_GPU_PINNED_LIMIT, or hold fewer "
         "frames.",
            used, limit),
        (NULL));
  }
}

/* This key is set on the pipeline once a refusal has been explained, and cleared when a stream
 * starts. */
#define EXPLAINED "gst-gpu-refusal-explained"

#define LONGEST_VALUE 100

/* Set while this thread asks for caps in order to explain, which must not start that again. */
static GPrivate is_explaining;

static gboolean
has_memory (const GstCaps *caps, GstGpuCapsMemory memory)
{
  g_autoptr (GstCaps) part = gst_gpu_caps_select (caps, memory);

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    if (gst_caps_features_is_any (gst_caps_get_features (caps, i)))
      return TRUE;
  }
  return gst_caps_is_any (caps) || !gst_caps_is_empty (part);
}

/* The entries of @caps that allow @value for @field. If there is none, @others becomes all that
 * they do allow. */
static GstCaps *
keep_allowing (const GstCaps *caps, const gchar *field, const GValue *value, GValue *others)
{
  GstCaps *kept = gst_caps_new_empty ();

  for (guint i = 0; i < gst_caps_get_size (caps); i++) {
    const GValue *allowed = gst_structure_get_value (gst_caps_get_structure (caps, i), field);
    GValue all = G_VALUE_INIT;

    if (!allowed || gst_value_intersect (NULL, allowed, value)) {
      gst_caps_append (kept, gst_caps_copy_nth (caps, i));
    } else if (!G_IS_VALUE (others)) {
      gst_value_init_and_copy (others, allowed);
    } else if (gst_value_subtract (NULL, allowed, others) &&
        gst_value_union (&all, others, allowed)) {
      g_value_unset (others);
      *others = all;
    }
  }
  return kept;
}

static gchar *
show (const GValue *value)
{
  g_autofree gchar *serialized = gst_value_serialize (value);
  GString *text = g_string_new (serialized);

  g_string_replace (text, "(string)", "", 0);
  g_string_replace (text, "(fraction)", "", 0);
  g_string_replace (text, "(int)", "", 0);

  const gchar *cut =
      text->len > LONGEST_VALUE ? g_strrstr_len (text->str, LONGEST_VALUE, ",") : NULL;
  if (cut)
    g_string_append (g_string_truncate (text, cut - text->str), ", ... }");
  return g_string_free (text, FALSE);
}

static const gchar *
get_remedy (const GstStructure *offer, const gchar *field)
{
  g_autoptr (GstCaps) processable = gst_gpu_caps_new_processable (GST_PAD_SINK);
  g_autoptr (GstCaps) offered = gst_caps_new_full (gst_structure_copy (offer), NULL);
  g_autoptr (GstCaps) on_gpu = gst_gpu_caps_move (offered, GST_GPU_CAPS_GPU, processable);

  if (!g_str_has_prefix (gst_structure_get_name (offer), "video/"))
    return "";
  if (g_str_equal (field, "framerate"))
    return " A videorate changes that.";
  if (g_str_equal (field, "interlace-mode"))
    return " A deinterlace element changes that.";
  if (g_str_equal (field, "format") && gst_caps_is_empty (on_gpu))
    return " gpuprocess and gputensor do not convert that format, so put a videoconvert before "
           "gpuupload.";
  return " A gpuprocess between gpuupload and gpudownload converts and scales.";
}

/* Finds the first field in @offer that leaves nothing of @taken, which has its media type. */
static gchar *
explain_fields (const gchar *taker, const GstStructure *offer, const GstCaps *taken)
{
  g_autoptr (GstCaps) left = gst_caps_copy (taken);

  for (gint i = 0; i < gst_structure_n_fields (offer); i++) {
    const gchar *field = gst_structure_nth_field_name (offer, i);
    const GValue *value = gst_structure_get_value (offer, field);
    g_auto (GValue) others = G_VALUE_INIT;

    gst_caps_take (&left, keep_allowing (left, field, value, &others));
    if (gst_caps_is_empty (left)) {
      g_autofree gchar *given = show (value), *wanted = show (&others);

      return g_strdup_printf ("%s cannot take %s=%s, only %s.%s", taker, field, given, wanted,
          get_remedy (offer, field));
    }
  }
  return NULL;
}

/* Why @taker, which takes the caps @taken, takes none of @offered. */
static gchar *
explain (const gchar *taker, const GstCaps *offered, const GstCaps *taken)
{
  const GstStructure *offer = gst_caps_get_structure (offered, 0);
  const GstCapsFeatures *features = gst_caps_get_features (offered, 0);
  const gchar *type = gst_structure_get_name (offer);
  g_autoptr (GstCaps) alike = gst_caps_new_empty ();
  gboolean takes_type = FALSE;

  if (gst_gpu_caps_are_on_gpu (offered) && !has_memory (taken, GST_GPU_CAPS_GPU))
    return g_strdup_printf (
        "%s cannot take frames in GPU memory. A gpudownload is missing before it.", taker);

  for (guint i = 0; i < gst_caps_get_size (taken); i++) {
    const gboolean has_type = gst_structure_has_name (gst_caps_get_structure (taken, i), type);

    takes_type |= has_type;
    if (has_type && gst_caps_features_is_equal (gst_caps_get_features (taken, i), features))
      gst_caps_append (alike, gst_caps_copy_nth (taken, i));
  }

  if (!takes_type && g_str_equal (type, "video/x-bayer"))
    return g_strdup_printf ("%s cannot take %s. A gpuprocess demosaics it.", taker, type);
  if (!takes_type && g_str_has_prefix (type, "audio/"))
    return g_strdup_printf ("%s cannot take %s. Link it to the video stream, as a video/x-raw(ANY) "
                            "filter after the decoder does.",
        taker, type);
  if (!takes_type)
    return g_strdup_printf ("%s cannot take %s, only %s.", taker, type,
        gst_structure_get_name (gst_caps_get_structure (taken, 0)));
  if (!gst_caps_is_empty (alike))
    return explain_fields (taker, offer, alike);
  if (!has_memory (offered, GST_GPU_CAPS_GPU) && !has_memory (taken, GST_GPU_CAPS_HOST))
    return g_strdup_printf (
        "%s takes only frames in GPU memory. A gpuupload is missing before it.", taker);

  g_autofree gchar *names = gst_caps_features_to_string (features);
  return g_strdup_printf ("%s cannot take %s(%s).", taker, type, names);
}

/* NULL if some of @offered are among @taken, or either says nothing. */
static gchar *
explain_if_disjoint (const gchar *prefix, GstPad *pad, const GstCaps *offered, const GstCaps *taken)
{
  if (gst_caps_get_size (offered) == 0 || gst_caps_get_size (taken) == 0 ||
      gst_caps_can_intersect (offered, taken))
    return NULL;

  g_autofree gchar *name = gst_object_get_name (GST_OBJECT_PARENT (pad));
  g_autofree gchar *taker = g_strconcat (prefix, name, NULL);
  return explain (taker, offered, taken);
}

static gchar *
explain_downstream (GstPad *srcpad, const GstCaps *offered)
{
  g_autoptr (GstCaps) taken = gst_pad_peer_query_caps (srcpad, NULL);

  return explain_if_disjoint ("What follows ", srcpad, offered, taken);
}

static gchar *
explain_input (GstPad *sinkpad, const GstCaps *offered)
{
  g_autoptr (GstCaps) own = gst_pad_get_pad_template_caps (sinkpad);
  g_autoptr (GstPad) srcpad = gst_element_get_static_pad (GST_PAD_PARENT (sinkpad), "src");
  gchar *text = explain_if_disjoint ("", sinkpad, offered, own);

  if (text || !srcpad)
    return text;

  /* Either downstream takes nothing that the element can make, or nothing that it makes of this. */
  g_autoptr (GstCaps) made = gst_pad_get_pad_template_caps (srcpad);
  g_autoptr (GstCaps) taken = gst_pad_query_caps (sinkpad, NULL);
  return gst_caps_is_empty (taken) ? explain_downstream (srcpad, made)
                                   : explain_if_disjoint ("What follows ", sinkpad, offered, taken);
}

/* Upstream sends refused caps again with every buffer, and several elements may refuse them. */
static gboolean
is_first_to_explain (GstPad *pad)
{
  g_autoptr (GstObject) pipeline = gst_gpu_get_pipeline (GST_PAD_PARENT (pad));

  return g_object_replace_data (G_OBJECT (pipeline), EXPLAINED, NULL, pipeline, NULL, NULL);
}

static void
post (GstPad *pad, const gchar *text, const GstCaps *caps)
{
  GstElement *element = GST_PAD_PARENT (pad);

  if (!is_first_to_explain (pad))
    return;
  if (GST_PAD_IS_SINK (pad) && gst_pad_has_current_caps (pad))
    GST_ELEMENT_WARNING (element, CORE, NEGOTIATION, ("%s", text), ("%" GST_PTR_FORMAT, caps));
  else
    GST_ELEMENT_ERROR (element, CORE, NEGOTIATION, ("%s", text), ("%" GST_PTR_FORMAT, caps));
}

void
gst_gpu_refusal_explain (GstPad *pad, const GstCaps *caps)
{
  g_autoptr (GError) error = NULL;

  if (gst_gpu_pad_is_flushing (pad))
    return;
  if (!gst_gpu_caps_check_size (caps, &error)) {
    if (is_first_to_explain (pad))
      gst_gpu_report_error (GST_PAD_PARENT (pad), NULL, error);
    return;
  }

  g_private_set (&is_explaining, pad);
  g_autofree gchar *text =
      GST_PAD_IS_SINK (pad) ? explain_input (pad, caps) : explain_downstream (pad, caps);
  g_private_set (&is_explaining, NULL);

  if (text)
    post (pad, text, caps);
}

static GstPadProbeReturn
check_first_buffer (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  if (!gst_pad_has_current_caps (pad))
    post (pad,
        "Buffers came with no caps. A decoder such as decodebin, or a rawvideoparse, is missing.",
        NULL);
  return GST_PAD_PROBE_REMOVE;
}

static GstPadProbeReturn
check_event (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  GstEvent *event = GST_PAD_PROBE_INFO_EVENT (info);
  GstCaps *caps;

  if (GST_EVENT_TYPE (event) == GST_EVENT_STREAM_START) {
    g_autoptr (GstObject) pipeline = gst_gpu_get_pipeline (GST_PAD_PARENT (pad));

    g_object_set_data (G_OBJECT (pipeline), EXPLAINED, NULL);
    gst_pad_add_probe (pad, GST_PAD_PROBE_TYPE_BUFFER, check_first_buffer, NULL, NULL);
  } else if (GST_EVENT_TYPE (event) == GST_EVENT_CAPS) {
    /* The pad is about to ask the same, and its element never sees caps that fail. */
    gst_event_parse_caps (event, &caps);
    if (!gst_pad_query_accept_caps (pad, caps))
      gst_gpu_refusal_explain (pad, caps);
  }
  return GST_PAD_PROBE_OK;
}

static gboolean
is_refusal (GstQuery *query)
{
  GstCaps *possible = NULL;
  gboolean is_accepted = TRUE;

  if (GST_QUERY_TYPE (query) == GST_QUERY_CAPS)
    gst_query_parse_caps_result (query, &possible);
  else if (GST_QUERY_TYPE (query) == GST_QUERY_ACCEPT_CAPS)
    gst_query_parse_accept_caps_result (query, &is_accepted);
  return !is_accepted || (possible && gst_caps_is_empty (possible));
}

/* When a query is refused, upstream gives up and the caps never come. But that also happens to a
 * decoder that is trying out one kind of memory, so this looks at all that upstream has. */
static GstPadProbeReturn
check_answer (GstPad *pad, GstPadProbeInfo *info, gpointer unused)
{
  if (!is_refusal (GST_PAD_PROBE_INFO_QUERY (info)) || g_private_get (&is_explaining) ||
      gst_pad_has_current_caps (pad) || gst_gpu_pad_is_flushing (pad))
    return GST_PAD_PROBE_OK;

  g_autoptr (GstCaps) offered = gst_pad_peer_query_caps (pad, NULL);
  gst_gpu_refusal_explain (pad, offered);
  return GST_PAD_PROBE_OK;
}

void
gst_gpu_refusal_watch (GstPad *sinkpad)
{
  gst_pad_add_probe (sinkpad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM, check_event, NULL, NULL);
  gst_pad_add_probe (sinkpad, GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM | GST_PAD_PROBE_TYPE_PULL,
      check_answer, NULL, NULL);
}
