bench_sources = files('combined.c', 'footage.c', 'main.c', 'meter.c', 'pipeline.c', 'sink.c', 'source.c')

if have_cuda
  touch_fatbin = custom_target(
    input: 'touch.cu',
    output: 'touch.fatbin',
    command: [nvcc, '--fatbin', gencode, '-o', '@OUTPUT@', '@INPUT@'],
  )
  bench_sources += files('bound.c')
  bench_sources += custom_target(
    input: touch_fatbin,
    output: 'touch-image.c',
    capture: true,
    command: [bin2c, 'touch_image', '@INPUT@'],
  )
endif

bench = executable('bench', bench_sources, dependencies: [reference_dep, cuda_headers])

npp = []
if have_cuda and cc.has_header('nppi.h', dependencies: cuda_headers)
  npp_libraries = []
  foreach name : ['cudart', 'nppc', 'nppicc', 'nppidei', 'nppif', 'nppig']
    npp_libraries += cc.find_library(name, dirs: cuda_libs)
  endforeach
  npp = declare_dependency(sources: 'npp.c', compile_args: '-DHAVE_NPP',
                           dependencies: [cuda_headers, npp_libraries])
endif

# The example kernel is built in, so that the benchmark also runs where the sources are not.
edges = configuration_data()
edges.set_quoted('EDGES_SOURCE', fs.read('../../pipelines/kernels/edges.cu').replace('\n', '\\n'))
configure_file(output: 'edges-source.h', configuration: edges)

kernel_bench = executable('kernels',
  'combined.c', 'kernels.c', 'jobs/cliffs.c', 'jobs/feed.c', 'jobs/job.c', 'jobs/pairs.c',
  'jobs/run.c', 'jobs/scenes.c', 'jobs/startup.c', 'jobs/stopwatch.c', 'jobs/verify.c',
  dependencies: [reference_dep, cuda_headers, libdl, npp],
)
first_frame = executable('first-frame', 'jobs/first-frame.c', dependencies: gst_deps[0])
streams_bench = executable('streams', 'streams.c', dependencies: [gstgpu_dep, gst_app, libdl])
processes_bench = executable('processes', 'processes.c', dependencies: gst_deps[0])

gst_gl = dependency('gstreamer-gl-1.0', include_type: 'system', required: false, disabler: true)
textures_bench = executable('textures', 'textures.c', dependencies: gst_gl)
