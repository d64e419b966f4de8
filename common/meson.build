common_sources = files(
  'device/cpu-stream.c',
  'device/cpu.c',
  'device/device.c',
  'device/fence.c',
  'device/holder.c',
  'device/link.c',
  'device/queue.c',
  'memory/allocator.c',
  'memory/block.c',
  'memory/budget.c',
  'memory/context.c',
  'memory/frame.c',
  'memory/lane.c',
  'memory/layout.c',
  'memory/pin.c',
  'memory/pool.c',
  'memory/span.c',
  'memory/staging.c',
  'memory/stats.c',
  'memory/transfer.c',
  'memory/workers.c',
  'process/colour.c',
  'process/crop.c',
  'process/engine.c',
  'process/filters.c',
  'process/format.c',
  'process/geometry.c',
  'process/kernels.c',
  'process/orient.c',
  'process/pass-direct.c',
  'process/pass-resample.c',
  'process/plan.c',
  'process/scale.c',
  'process/taps.c',
)
if have_cuda
  common_sources += files('device/cuda-driver.c', 'device/cuda.c')
endif

common_inc = include_directories('.', '..')

libgstgpu = shared_library('gstgpu-1.0', common_sources, kernel_image,
  include_directories: common_inc,
  dependencies: [gst_deps, libm, libdl, cuda_headers],
  # The library owns GTypes and threads, so it must never be unloaded.
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'gstgpu.map'],
  link_depends: 'gstgpu.map',
  soversion: 0,
  install: true,
)

gstgpu_dep = declare_dependency(
  link_with: libgstgpu,
  include_directories: common_inc,
  dependencies: [gst_deps, libm],
)
