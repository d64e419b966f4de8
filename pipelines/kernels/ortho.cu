/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns an aerial image of up to four bands into a north-up map, by the collinearity equations.
 * Give the bands as GRAY or RGBA, and the map's size in the output caps. What the camera did not see,
 * or the elevation grid does not cover, is 0 in every band. Hidden ground is not detected.
 *
 *   gpuprocess kernel-location=ortho.cu kernel-resizes=true kernel-data="elevation=dem.npy" \
 *       kernel-params="east=500250,north=5400180,altitude=1500,focal=2000,map_east=500000,..."
 *
 * Map coordinates run into the millions, where a float has steps of half a metre. So all is double. */
GPU_PARAMS (
    /* The camera's position; its attitude in degrees; its focal length in pixels; and how far right of
     * and below the image's centre its axis is. */
    double east, north, altitude;
    double omega = 0, phi = 0, kappa = 0;
    double focal, centre_x = 0, centre_y = 0;
    /* The outer top left corner and the cell size: of the map, and of the grid of heights. */
    double map_east, map_north, map_step;
    double grid_east, grid_north, grid_step;
    GpuArray elevation;)

__device__ double
height_at (const GpuArray &grid, double row, double column)
{
  const int i = floor (row), j = floor (column);
  const double down = row - i, across = column - j;

  return (1 - down) * ((1 - across) * grid.at (i, j) + across * grid.at (i, j + 1)) +
      down * ((1 - across) * grid.at (i + 1, j) + across * grid.at (i + 1, j + 1));
}

/* Gives (@a, @b) in axes that are turned by that many degrees. */
__device__ void
turn (double &a, double &b, double degrees)
{
  const double sine = sinpi (degrees / 180), cosine = cospi (degrees / 180), was = a;

  a = cosine * was + sine * b;
  b = cosine * b - sine * was;
}

__device__ float4
process (const GpuFrame &frame, int x, int y)
{
  const GpuParams &p = *frame.params;
  const double east = p.map_east + (x + 0.5) * p.map_step, north = p.map_north - (y + 0.5) * p.map_step;
  const double row = (p.grid_north - north) / p.grid_step, column = (east - p.grid_east) / p.grid_step;
  const float4 nothing = make_float4 (0, 0, 0, 0);

  if (!(row >= 0 && row <= p.elevation.shape[0] && column >= 0 && column <= p.elevation.shape[1]))
    return nothing;

  double u = east - p.east, v = north - p.north;
  double w = height_at (p.elevation, row - 0.5, column - 0.5) - p.altitude;
  turn (v, w, p.omega);
  turn (w, u, p.phi);
  turn (u, v, p.kappa);

  /* The camera looks along -w. */
  const double across = frame.in_width / 2.0 + p.centre_x - p.focal * u / w;
  const double down = frame.in_height / 2.0 + p.centre_y + p.focal * v / w;
  if (!(w < 0 && across >= 0 && across <= frame.in_width && down >= 0 && down <= frame.in_height))
    return nothing;
  return frame.sample (across - 0.5, down - 0.5);
}
