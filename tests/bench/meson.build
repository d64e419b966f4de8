bench_sources = files('footage.c', 'main.c', 'meter.c', 'pipeline.c', 'sink.c', 'source.c')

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
