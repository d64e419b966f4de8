/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Makes a green screen transparent, for a compositor. Ask for an output format that has alpha.
 *
 *   gpuprocess kernel-location=chroma-key.cu kernel-params="red=0.1,green=0.7,blue=0.2" */
GPU_PARAMS (float red = 0, green = 1, blue = 0; /* the screen's colour */
            float tolerance = 0.2;              /* chroma within this distance of it goes */
            float softness = 0.1;               /* and over this much more it fades in */)

__device__ float4
process (const GpuFrame &frame, int x, int y)
{
  const GpuParams &key = *frame.params;
  float4 p = frame.read (x, y);
  const float4 d = p - make_float4 (key.red, key.green, key.blue, 0);
  const float luma = 0.2126f * d.x + 0.7152f * d.y + 0.0722f * d.z;
  const float distance = hypotf ((d.z - luma) / 1.8556f, (d.x - luma) / 1.5748f);

  p.w *= __saturatef ((distance - key.tolerance) / key.softness);
  return p;
}
