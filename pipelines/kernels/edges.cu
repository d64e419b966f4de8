/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Sobel edges, white where the brightness changes by more than @threshold across a pixel.
 *
 *   gpuprocess kernel-location=edges.cu kernel-params="threshold=0.2" */
GPU_PARAMS (float threshold = 0.1;)

__device__ float4
process (const GpuFrame &frame, int x, int y)
{
  float across = 0, down = 0;

  for (int j = -1; j <= 1; j++) {
    for (int i = -1; i <= 1; i++) {
      const float4 p = frame.read (x + i, y + j);
      const float luma = 0.2126f * p.x + 0.7152f * p.y + 0.0722f * p.z;

      across += luma * i * (2 - abs (j));
      down += luma * j * (2 - abs (i));
    }
  }
  const float edge = hypotf (across, down) / 4 > frame.params->threshold;
  return make_float4 (edge, edge, edge, 1);
}
