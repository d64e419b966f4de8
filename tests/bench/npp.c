/* SPDX-License-Identifier: LGPL-2.1-or-later */
#define HAVE_NPP 1
#include "bench/npp.h"

#include <math.h>
#include <nppi.h>

#define WIDTH 3840
#define HEIGHT 2160
#define SIGMA 1.3
#define TAPS 9
#define SIDE 640

static const NppiSize size = { WIDTH, HEIGHT };
static const NppiRect whole = { 0, 0, WIDTH, HEIGHT };
static NppStreamContext context;
static float *gaussian;

/* Between the calls that make a tensor. */
static struct {
  guint8 *rgb, *small;
  float *floats;
} scratch;

#define CHECK(call) check ((int) (call), #call)

static void
check (int result, const char *call)
{
  if (result != 0)
    g_error ("%s gave %d", call, result);
}

static void
nv12_plain (const guint8 *src, guint8 *dst)
{
  const guint8 *planes[] = { src, src + (gsize) WIDTH * HEIGHT };

  CHECK (nppiNV12ToRGB_8u_P2C3R_Ctx (planes, WIDTH, dst, 3 * WIDTH, size, context));
}

static void
nv12_709 (const guint8 *src, guint8 *dst)
{
  const guint8 *planes[] = { src, src + (gsize) WIDTH * HEIGHT };

  CHECK (nppiNV12ToRGB_709CSC_8u_P2C3R_Ctx (planes, WIDTH, dst, 3 * WIDTH, size, context));
}

static void
yuy2_plain (const guint8 *src, guint8 *dst)
{
  CHECK (nppiYUV422ToRGB_8u_C2C3R_Ctx (src, 2 * WIDTH, dst, 3 * WIDTH, size, context));
}

static void
yuy2_601 (const guint8 *src, guint8 *dst)
{
  CHECK (nppiYCbCr422ToRGB_8u_C2C3R_Ctx (src, 2 * WIDTH, dst, 3 * WIDTH, size, context));
}

static void
bayer (const guint8 *src, guint8 *dst)
{
  CHECK (nppiCFAToRGB_8u_C1C3R_Ctx (
      src, WIDTH, size, whole, dst, 3 * WIDTH, NPPI_BAYER_RGGB, NPPI_INTER_UNDEFINED, context));
}

static void
resize (const guint8 *src, guint8 *dst, int method)
{
  CHECK (nppiResize_8u_C4R_Ctx (src, 4 * WIDTH, size, whole, dst, 4 * 1280, (NppiSize){ 1280, 720 },
      (NppiRect){ 0, 0, 1280, 720 }, method, context));
}

static void
area (const guint8 *src, guint8 *dst)
{
  resize (src, dst, NPPI_INTER_SUPER);
}

static void
lanczos (const guint8 *src, guint8 *dst)
{
  resize (src, dst, NPPI_INTER_LANCZOS);
}

static void
gauss_fixed (const guint8 *src, guint8 *dst)
{
  CHECK (nppiFilterGaussBorder_8u_C4R_Ctx (src, 4 * WIDTH, size, (NppiPoint){ 0, 0 }, dst,
      4 * WIDTH, size, NPP_MASK_SIZE_9_X_9, NPP_BORDER_REPLICATE, context));
}

static void
gauss_separable (const guint8 *src, guint8 *dst)
{
  CHECK (nppiFilterGaussAdvancedBorder_8u_C4R_Ctx (src, 4 * WIDTH, size, (NppiPoint){ 0, 0 }, dst,
      4 * WIDTH, size, TAPS, gaussian, NPP_BORDER_REPLICATE, context));
}

static void
make_tensor (const guint8 *src, guint8 *dst, NppCall convert, int method)
{
  static const Npp32f normalise[3][4] = { { 0.0171f, 0, 0, -2.118f }, { 0, 0.0175f, 0, -2.036f },
    { 0, 0, 0.0174f, -1.804f } };
  const NppiSize side = { SIDE, SIDE };
  float *const planes[] = { (float *) dst, (float *) dst + (gsize) SIDE * SIDE,
    (float *) dst + (gsize) 2 * SIDE * SIDE };

  convert (src, scratch.rgb);
  CHECK (nppiResize_8u_C3R_Ctx (scratch.rgb, 3 * WIDTH, size, whole, scratch.small, 3 * SIDE, side,
      (NppiRect){ 0, 0, SIDE, SIDE }, method, context));
  CHECK (nppiConvert_8u32f_C3R_Ctx (
      scratch.small, 3 * SIDE, scratch.floats, 12 * SIDE, side, context));
  CHECK (nppiColorTwist_32f_C3IR_Ctx (scratch.floats, 12 * SIDE, side, normalise, context));
  CHECK (nppiCopy_32f_C3P3R_Ctx (scratch.floats, 12 * SIDE, planes, 4 * SIDE, side, context));
}

static void
tensor_plain (const guint8 *src, guint8 *dst)
{
  make_tensor (src, dst, nv12_plain, NPPI_INTER_SUPER);
}

static void
tensor_709 (const guint8 *src, guint8 *dst)
{
  make_tensor (src, dst, nv12_709, NPPI_INTER_SUPER);
}

static void
tensor_aliased (const guint8 *src, guint8 *dst)
{
  make_tensor (src, dst, nv12_plain, NPPI_INTER_LINEAR);
}

const NppCall *
npp_find (const gchar *name)
{
  static const struct {
    const gchar *name;
    NppCall calls[3];
  } rows[] = {
    { "NV12-RGB", { nv12_plain, nv12_709 } },
    { "YUY2-RGB", { yuy2_plain, yuy2_601 } },
    { "bayer", { bayer } },
    { "area", { area } },
    { "lanczos", { lanczos } },
    { "gaussian", { gauss_fixed, gauss_separable } },
    { "tensor", { tensor_plain, tensor_709 } },
    { "tensor-aliased", { tensor_aliased } },
    { NULL },
  };
  int i = 0;

  while (rows[i].name && !g_str_equal (rows[i].name, name))
    i++;
  return rows[i].calls;
}

gboolean
npp_open (int gpu)
{
  struct cudaDeviceProp card;
  float weights[TAPS], sum = 0;

  CHECK (cudaSetDevice (gpu));
  CHECK (cudaGetDeviceProperties (&card, gpu));
  context = (NppStreamContext){ NULL, gpu, card.multiProcessorCount,
    card.maxThreadsPerMultiProcessor, card.maxThreadsPerBlock, card.sharedMemPerBlock, card.major,
    card.minor, cudaStreamNonBlocking };
  CHECK (cudaStreamCreateWithFlags (&context.hStream, cudaStreamNonBlocking));

  for (int t = 0; t < TAPS; t++)
    sum += weights[t] = (float) exp (-pow ((t - (TAPS - 1) / 2.0) / SIGMA, 2) / 2);
  for (int t = 0; t < TAPS; t++)
    weights[t] /= sum;
  CHECK (cudaMalloc ((void **) &scratch.rgb, (gsize) 3 * WIDTH * HEIGHT));
  CHECK (cudaMalloc ((void **) &scratch.small, (gsize) 3 * SIDE * SIDE));
  CHECK (cudaMalloc ((void **) &scratch.floats, (gsize) 12 * SIDE * SIDE));
  CHECK (cudaMalloc ((void **) &gaussian, sizeof weights));
  CHECK (cudaMemcpy (gaussian, weights, sizeof weights, cudaMemcpyHostToDevice));
  return TRUE;
}
