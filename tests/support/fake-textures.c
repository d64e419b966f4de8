/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "fake-textures.h"

#include <dlfcn.h>
#include <gst/check/gstcheck.h>

enum {
  GL_UNPACK_ALIGNMENT = 0x0CF5,
  GL_PACK_ALIGNMENT = 0x0D05,
  GL_TEXTURE_2D = 0x0DE1,
  GL_TEXTURE_WIDTH = 0x1000,
  GL_TEXTURE_HEIGHT = 0x1001,
  GL_TEXTURE_INTERNAL_FORMAT = 0x1003,
  GL_UNSIGNED_BYTE = 0x1401,
  GL_UNSIGNED_SHORT = 0x1403,
  GL_RED = 0x1903,
  GL_RGBA = 0x1908,
  GL_VERSION = 0x1F02,
  GL_RG = 0x8227,
};

typedef struct {
  int internal_format;
  guint format, type, size;
} Texel;

static const Texel texels[] = {
  { 0x8229, GL_RED, GL_UNSIGNED_BYTE, 1 },
  { 0x822B, GL_RG, GL_UNSIGNED_BYTE, 2 },
  { 0x8058, GL_RGBA, GL_UNSIGNED_BYTE, 4 },
  { 0x8051, GL_RGBA, GL_UNSIGNED_BYTE, 4 }, /* The driver pads RGB. */
  { 0x822A, GL_RED, GL_UNSIGNED_SHORT, 2 },
  { 0x822C, GL_RG, GL_UNSIGNED_SHORT, 4 },
  { 0x805B, GL_RGBA, GL_UNSIGNED_SHORT, 8 },
};

typedef struct {
  guint name;
  int width, height;
  const Texel *texel;
} Texture;

static struct {
  const guint8 *(*GetString) (guint name);
  void (*BindTexture) (guint target, guint name);
  void (*PixelStorei) (guint name, int value);
  void (*GetTexLevelParameteriv) (guint target, int level, guint name, int *value);
  void (*GetTexImage) (guint target, int level, guint format, guint type, void *pixels);
  void (*TexSubImage2D) (guint target, int level, int x, int y, int width, int height, guint format,
      guint type, const void *pixels);
} gl;

static int n_registered, n_alive;

static gboolean
is_current (GstGpuDevice *device)
{
  fail_unless (gl.GetString (GL_VERSION), "no GL context is current");
  return TRUE;
}

static gpointer
register_2d (GstGpuDevice *device, guint name, GError **error)
{
  Texture texture = { .name = name };
  int internal_format;

  is_current (device);
  gl.BindTexture (GL_TEXTURE_2D, name);
  gl.GetTexLevelParameteriv (GL_TEXTURE_2D, 0, GL_TEXTURE_WIDTH, &texture.width);
  gl.GetTexLevelParameteriv (GL_TEXTURE_2D, 0, GL_TEXTURE_HEIGHT, &texture.height);
  gl.GetTexLevelParameteriv (GL_TEXTURE_2D, 0, GL_TEXTURE_INTERNAL_FORMAT, &internal_format);
  gl.BindTexture (GL_TEXTURE_2D, 0);

  for (texture.texel = texels; texture.texel < texels + G_N_ELEMENTS (texels); texture.texel++) {
    if (texture.texel->internal_format == internal_format) {
      g_atomic_int_inc (&n_registered);
      g_atomic_int_inc (&n_alive);
      return g_memdup2 (&texture, sizeof texture);
    }
  }
  gst_gpu_fail (error, GST_GPU_ERROR_DEVICE, "Cannot register a texture of %#x.", internal_format);
  return NULL;
}

static void
unregister (GstGpuDevice *device, gpointer texture)
{
  is_current (device);
  g_atomic_int_add (&n_alive, -1);
  g_free (texture);
}

static void
copy_one (const GstGpuTextureCopy *copy, gboolean writes)
{
  const Texture *texture = copy->texture;
  const Texel *texel = texture->texel;
  const gsize stride = (gsize) texture->width * texel->size;
  g_autofree guint8 *pixels = g_malloc (stride * texture->height);

  fail_unless (copy->x + copy->width <= stride && copy->y + copy->rows <= (gsize) texture->height);
  fail_if (writes && copy->width * copy->rows != stride * texture->height);

  gl.BindTexture (GL_TEXTURE_2D, texture->name);
  gl.PixelStorei (GL_PACK_ALIGNMENT, 1);
  gl.PixelStorei (GL_UNPACK_ALIGNMENT, 1);
  if (!writes)
    gl.GetTexImage (GL_TEXTURE_2D, 0, texel->format, texel->type, pixels);
  for (gsize y = 0; y < copy->rows; y++) {
    guint8 *here = copy->address + y * copy->stride;
    guint8 *there = pixels + (copy->y + y) * stride + copy->x;

    memcpy (writes ? there : here, writes ? here : there, copy->width);
  }
  if (writes)
    gl.TexSubImage2D (GL_TEXTURE_2D, 0, 0, 0, texture->width, texture->height, texel->format,
        texel->type, pixels);
  gl.PixelStorei (GL_PACK_ALIGNMENT, 4);
  gl.PixelStorei (GL_UNPACK_ALIGNMENT, 4);
  gl.BindTexture (GL_TEXTURE_2D, 0);
}

static gboolean
copy_all (GstGpuDevice *device, gpointer stream, const GstGpuTextureCopy *copies, guint count,
    gboolean writes, GError **error)
{
  for (guint i = 0; i < count && is_current (device); i++)
    copy_one (&copies[i], writes);
  return TRUE;
}

void
fake_textures_install (GstGpuDevice *device)
{
  static const GstGpuTextures textures = {
    .is_current = is_current, .register_2d = register_2d, .unregister = unregister, .copy = copy_all
  };
  gpointer library = dlopen ("libGL.so.1", RTLD_NOW);

#define FIND(name) (gl.name = dlsym (library, "gl" #name))
  fail_unless (library && FIND (GetString) && FIND (BindTexture) && FIND (PixelStorei) &&
      FIND (GetTexLevelParameteriv) && FIND (GetTexImage) && FIND (TexSubImage2D));
  gst_gpu_cpu_device_set_textures (device, &textures);
}

int
fake_textures_count_registered (void)
{
  return g_atomic_int_get (&n_registered);
}

int
fake_textures_count_alive (void)
{
  return g_atomic_int_get (&n_alive);
}
