/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "process/user/program.h"

#include <string.h>

#include "device/compiler.h"
#include "kernels/gst/gpu/kernel.h"
#include "process/parsers/file.h"

#define SOURCE_LIMIT ((gsize) 64 << 20)
#define FATBIN_MAGIC "\x50\xed\x55\xba"
#define MOST_THREADS 1024

/* The threads of a block, for a kernel on whole planes that has no GPU_BLOCK_SIZE. */
#define DEFAULT_BLOCK_WIDTH 32
#define DEFAULT_BLOCK_HEIGHT 8

/* NVRTC has no standard headers, so these two stand in. The types are those of 64-bit Linux. */
#define STDINT_H \
  "#pragma once\n" \
  "typedef signed char int8_t;\n" \
  "typedef short int16_t;\n" \
  "typedef int int32_t;\n" \
  "typedef long int64_t, intptr_t;\n" \
  "typedef unsigned char uint8_t;\n" \
  "typedef unsigned short uint16_t;\n" \
  "typedef unsigned int uint32_t;\n" \
  "typedef unsigned long uint64_t, uintptr_t;\n" \
  "#define INT8_MIN (-128)\n#define INT8_MAX 127\n#define UINT8_MAX 255\n" \
  "#define INT16_MIN (-32768)\n#define INT16_MAX 32767\n#define UINT16_MAX 65535\n" \
  "#define INT32_MIN (-INT32_MAX - 1)\n#define INT32_MAX 2147483647\n" \
  "#define UINT32_MAX 4294967295U\n" \
  "#define INT64_MIN (-INT64_MAX - 1)\n#define INT64_MAX 9223372036854775807L\n" \
  "#define UINT64_MAX 18446744073709551615UL\n"
#define CSTDINT \
  "#pragma once\n" \
  "#include <stdint.h>\n" \
  "namespace std { using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::intptr_t, ::uint8_t, " \
  "::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t; }\n"

/* A pattern for the names that those define. */
#define STDINT_NAME "\\b(u?int(8|16|32|64|ptr)_t|U?INT(8|16|32|64)_M(IN|AX))\\b"

extern const GstGpuText gst_gpu_kernel_texts[];

static GstGpuSource *
source_take (const gchar *name, GBytes *contents)
{
  GstGpuSource source = { .name = g_strdup (name), .contents = contents };

  return g_atomic_rc_box_dup (sizeof source, &source);
}

GstGpuSource *
gst_gpu_source_new (const gchar *name, const gchar *text)
{
  return source_take (name, g_bytes_new_take (g_strdup (text), strlen (text)));
}

GstGpuSource *
gst_gpu_source_load (const gchar *path, GError **error)
{
  GBytes *contents = gst_gpu_file_read (path, SOURCE_LIMIT, error);

  return contents ? source_take (path, contents) : NULL;
}

static void
clear_source (gpointer data)
{
  GstGpuSource *source = data;

  g_free (source->name);
  g_bytes_unref (source->contents);
}

void
gst_gpu_source_unref (GstGpuSource *source)
{
  g_atomic_rc_box_release_full (source, clear_source);
}

/* The driver is not told an image's size, and believes its header. */
static gboolean
is_whole_fatbin (const guint8 *data, gsize size)
{
  struct {
    guint32 magic;
    guint16 version, header_size;
    guint64 size;
  } header;

  if (size < sizeof header)
    return FALSE;
  memcpy (&header, data, sizeof header);
  return header.header_size <= size && header.size <= size - header.header_size;
}

static gboolean
contains (const gchar *code, const gchar *pattern)
{
  return g_regex_match_simple (pattern, code, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static gchar *
strip_comments (const gchar *text)
{
  g_autoptr (GRegex) comment =
      g_regex_new ("//[^\\n]*|/\\*.*?\\*/", G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
  gchar *code = g_regex_replace_literal (comment, text, -1, 0, " ", 0, NULL);

  return code ? code : g_strdup (text);
}

/* Whether the source has a typedef, an alias, a macro or a constant with one of those names. */
static gboolean
defines_stdint (const gchar *code)
{
  return contains (code,
      "\\btypedef\\b[^;{(]*" STDINT_NAME "\\s*[;,]|#\\s*define\\s+" STDINT_NAME "|" STDINT_NAME
      "\\s*=(?!=)");
}

static GArray *
list_headers (void)
{
  static const GstGpuText standard[] = { { "stdint.h", STDINT_H }, { "cstdint", CSTDINT } };
  GArray *headers = g_array_new (TRUE, FALSE, sizeof (GstGpuText));

  for (const GstGpuText *header = gst_gpu_kernel_texts; header->name; header++)
    g_array_append_vals (headers, header, 1);
  return g_array_append_vals (headers, standard, G_N_ELEMENTS (standard));
}

static GBytes *
compile (const GstGpuSource *source, const gchar *text, const gchar *code,
    const GstGpuTarget *target, gboolean *has_compiled, GError **error)
{
  const gboolean is_simple = !contains (code, "\\b__global__\\b");
  g_autofree gchar *name = g_strescape (source->name, NULL);
  const gboolean reads_files =
      contains (code, "#\\s*include\\b(?!\\s*<(gst/gpu/kernel\\.h|stdint\\.h|cstdint)>)");
  g_autoptr (GArray) headers = list_headers ();

  /* The standard integer types are left out for source that may define them itself, since its
   * definitions could differ. */
  g_autofree gchar *whole =
      g_strdup_printf ("#include <gst/gpu/kernel.h>\n%s\n%s\n#line 1 \"%s\"\n%s\n\n%s\n",
          reads_files || defines_stdint (code) ? "" : "#include <stdint.h>",
          is_simple ? "#include <simple-before.cu>" : "", name, text,
          is_simple ? "#include <simple-after.cu>" : "");
  const GstGpuJob job = {
    .source = { .name = source->name, .text = whole },
    .headers = (const GstGpuText *) headers->data,
    .target = *target,
    .reads_files = reads_files,
  };
  gboolean was_cached;
  GBytes *image = gst_gpu_compile (&job, &was_cached, error);

  *has_compiled = image && !was_cached;
  return image;
}

GBytes *
gst_gpu_source_compile (
    const GstGpuSource *source, const GstGpuTarget *target, gboolean *has_compiled, GError **error)
{
  gsize size;
  const gchar *text = g_bytes_get_data (source->contents, &size);

  *has_compiled = FALSE;
  if (g_str_has_prefix (text, FATBIN_MAGIC)) {
    if (is_whole_fatbin ((const guint8 *) text, size))
      return g_bytes_ref (source->contents);
    gst_gpu_refuse (error, "The fatbin is truncated.");
    return NULL;
  }

  g_autofree gchar *code = strip_comments (text);
  if (contains (code, "\\A\\s*\\.version\\b"))
    return g_bytes_ref (source->contents);
  if (strlen (text) == size)
    return compile (
        source, text + gst_gpu_text_get_start (text, size), code, target, has_compiled, error);

  gst_gpu_refuse (error, "It is not CUDA source in UTF-8, PTX or a fatbin.");
  return NULL;
}

/* Leaves @value as it is, unless the module has such a symbol of that @size. */
static void
read_symbol (GstGpuModule *module, const gchar *name, gpointer value, gsize size)
{
  g_autoptr (GBytes) bytes = gst_gpu_module_read (module, name);

  if (bytes && g_bytes_get_size (bytes) == size)
    memcpy (value, g_bytes_get_data (bytes, NULL), size);
}

static gboolean
inspect (GstGpuProgram *program, GError **error)
{
  GstGpuModule *module = program->module;
  g_autoptr (GBytes) params = gst_gpu_module_read (module, "gst_gpu_params");
  guint *block = program->block;
  int version = 0;

  read_symbol (module, "gst_gpu_version", &version, sizeof version);
  read_symbol (module, "gst_gpu_uses_previous", &program->uses_previous, sizeof (int));
  program->declarations = params
      ? g_strndup (g_bytes_get_data (params, NULL), g_bytes_get_size (params))
      : g_strdup ("");
  program->kernel = gst_gpu_module_find_kernel (module, "gst_gpu_custom");
  program->is_full_form = program->kernel == NULL;
  if (program->is_full_form) {
    program->kernel = gst_gpu_module_find_kernel (module, "process_planes");
    read_symbol (module, "gst_gpu_block_size", block, sizeof program->block);
  }

  if (version < 1)
    return gst_gpu_refuse (error, "It was compiled without <gst/gpu/kernel.h>.");
  if (version > GPU_KERNEL_VERSION)
    return gst_gpu_refuse (error,
        "It was compiled for version %d of <gst/gpu/kernel.h>, and this gpuprocess knows up to %d.",
        version, GPU_KERNEL_VERSION);
  if (!program->kernel)
    return gst_gpu_refuse (
        error, "It does not define __global__ void process_planes (const GpuKernelArgs args).");
  if (MIN (block[0], block[1]) < 1 || (guint64) block[0] * block[1] > MOST_THREADS)
    return gst_gpu_refuse (error, "GPU_BLOCK_SIZE (%d, %d) is not 1 to %d threads.", (int) block[0],
        (int) block[1], MOST_THREADS);
  return TRUE;
}

/* Adds the source's own faults to @error, so that a kernel can be written where it cannot run. */
static void
add_source_errors (const GstGpuSource *source, GError **error)
{
  g_autoptr (GError) fault = NULL;
  GstGpuTarget target;
  gboolean has_compiled;

  if (!error || !gst_gpu_compiler_get_any_target (&target))
    return;

  g_autoptr (GBytes) image = gst_gpu_source_compile (source, &target, &has_compiled, &fault);
  if (fault)
    g_prefix_error (error, "%s\n", fault->message);
}

GstGpuProgram *
gst_gpu_program_new (
    GstGpuDevice *device, const GstGpuSource *source, gboolean *has_compiled, GError **error)
{
  g_autoptr (GstGpuProgram) program = g_atomic_rc_box_new0 (GstGpuProgram);
  g_autoptr (GBytes) image = NULL;
  GstGpuTarget target;

  *has_compiled = FALSE;
  program->block[0] = DEFAULT_BLOCK_WIDTH;
  program->block[1] = DEFAULT_BLOCK_HEIGHT;
  if (gst_gpu_device_get_target (device, &target, error))
    image = gst_gpu_source_compile (source, &target, has_compiled, error);
  else
    add_source_errors (source, error);
  if (image)
    program->module = gst_gpu_module_new (device, g_bytes_get_data (image, NULL), error);
  return program->module && inspect (program, error) ? g_steal_pointer (&program) : NULL;
}

static void
clear_program (gpointer data)
{
  GstGpuProgram *program = data;

  gst_gpu_fence_wait (program->last_use, NULL);
  gst_gpu_fence_unref (program->last_use);
  g_clear_pointer (&program->module, gst_gpu_module_free);
  g_free (program->declarations);
}

void
gst_gpu_program_unref (GstGpuProgram *program)
{
  g_atomic_rc_box_release_full (program, clear_program);
}
