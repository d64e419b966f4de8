common_sources = files(
  'base/aggregator-pad.c',
  'base/aggregator.c',
  'base/allocation.c',
  'base/caps.c',
  'base/copy.c',
  'base/executor.c',
  'base/fields.c',
  'base/filter.c',
  'base/fixation.c',
  'base/messages.c',
  'base/meta.c',
  'base/orientation.c',
  'base/properties.c',
  'base/selection.c',
  'device/compiler.c',
  'device/cpu-device.c',
  'device/cpu-memory.c',
  'device/cpu-stream.c',
  'device/cupti.c',
  'device/device.c',
  'device/link.c',
  'device/nvrtc.c',
  'device/queue.c',
  'device/range.c',
  'device/release-queue.c',
  'device/timeline.c',
  'device/timer.c',
  'device/toolkit.c',
  'interop/gl.c',
  'interop/interop.c',
  'interop/ipc-protocol.c',
  'interop/ipc-reader.c',
  'interop/ipc-writer.c',
  'interop/nvcodec.c',
  'memory/allocator.c',
  'memory/block.c',
  'memory/budget.c',
  'memory/context.c',
  'memory/element-queue.c',
  'memory/frame.c',
  'memory/layout.c',
  'memory/log.c',
  'memory/pending-reads.c',
  'memory/pin.c',
  'memory/planes.c',
  'memory/pool.c',
  'memory/reclaim.c',
  'memory/slab.c',
  'memory/staging.c',
  'memory/stats.c',
  'memory/tensor-meta.c',
  'memory/transfer.c',
  'memory/type-names.c',
  'process/deinterlace.c',
  'process/engine.c',
  'process/formats/affine.c',
  'process/formats/encoding.c',
  'process/formats/format.c',
  'process/formats/image.c',
  'process/geometry.c',
  'process/graph/compose.c',
  'process/graph/draw.c',
  'process/graph/fusion.c',
  'process/graph/graph.c',
  'process/graph/packing.c',
  'process/graph/plan.c',
  'process/graph/pointwise.c',
  'process/graph/sampled.c',
  'process/graph/separable.c',
  'process/graph/tables.c',
  'process/graph/taps.c',
  'process/parsers/cube.c',
  'process/parsers/file.c',
  'process/parsers/npy.c',
  'process/parsers/remap.c',
  'process/settings.c',
  'process/tensor.c',
  'process/user/params.c',
  'process/user/program.c',
  'storage/catalog.c',
  'storage/cufile.c',
  'storage/index.c',
  'storage/loader.c',
  'storage/reader.c',
  'storage/store.c',
  'storage/thread-group.c',
  'storage/writer.c',
  'storage/y4m.c',
  'trace/chrome.c',
  'trace/summary.c',
  'trace/tally.c',
  'util/error.c',
  'util/io.c',
)
if have_cuda
  common_sources += files('device/cuda-driver.c', 'device/cuda-foreign.c', 'device/cuda-gl.c',
                          'device/cuda-memory.c', 'device/cuda.c')
endif

common_inc = include_directories('.', '..')

foreach stage : stages
  common_sources += files('process/stages' / stage + '.c')
endforeach

families = []
foreach family, defines : kernel_families
  families += static_library(family, 'process/graph/family.c', kernel_images.get(family, []),
    c_args: defines, include_directories: common_inc, dependencies: gst_deps, pic: true)
endforeach

libgstgpu = shared_library('gstgpu-1.0', common_sources, kernel_texts,
  link_whole: families,
  include_directories: common_inc,
  dependencies: [gst_deps, libm, libdl, cuda_headers],
  # The library owns GTypes and threads, so it must never be unloaded.
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + meson.current_source_dir() / 'gstgpu.map'],
  link_depends: 'gstgpu.map',
  soversion: 0,
  install: true,
)

common_dir = meson.current_build_dir()

gstgpu_dep = declare_dependency(
  link_with: libgstgpu,
  include_directories: common_inc,
  dependencies: [gst_deps, libm],
)

public_headers = files('gst/gpu/aggregator.h', 'gst/gpu/filter.h', 'gst/gpu/gpu.h')
install_headers(public_headers, subdir: 'gstreamer-1.0/gst/gpu')

import('pkgconfig').generate(libgstgpu,
  filebase: 'gstreamer-gpu-1.0',
  name: 'GStreamer GPU',
  description: 'Frames on an NVIDIA GPU, for applications and elements',
  requires: ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0'],
  subdirs: 'gstreamer-1.0',
)

# The scanner runs a program against the library, which cannot load one that has a sanitizer.
introspection = get_option('introspection').disable_auto_if(get_option('b_sanitize') != 'none')
typelib = []
if dependency('gobject-introspection-1.0', required: introspection).found()
  typelib = import('gnome').generate_gir(libgstgpu,
    sources: public_headers,
    namespace: 'GstGpu',
    nsversion: '1.0',
    identifier_prefix: 'Gst',
    symbol_prefix: 'gst',
    export_packages: 'gstreamer-gpu-1.0',
    header: ['gst/gpu/aggregator.h', 'gst/gpu/filter.h', 'gst/gpu/gpu.h'],
    includes: ['Gst-1.0', 'GstBase-1.0', 'GstVideo-1.0'],
    dependencies: gst_deps,
    # The classes have properties whose types GStreamer registers when it starts.
    extra_args: ['--quiet', '--add-init-section=extern void gst_init (gint *, gchar ***); ' +
                 'g_setenv ("GST_REGISTRY_DISABLE", "yes", TRUE); gst_init (NULL, NULL);'],
    install: true,
  )
endif
