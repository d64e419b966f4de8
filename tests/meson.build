gst_check = dependency('gstreamer-check-1.0', version: gst_version, include_type: 'system',
                       required: get_option('tests'))
if not gst_check.found()
  subdir_done()
endif

tests_inc = include_directories('.')

reference_dep = declare_dependency(
  link_with: static_library('reference', 'support/picture.c', 'support/reference.c',
                            dependencies: [gst_deps, libm]),
  include_directories: tests_inc,
  dependencies: gstgpu_dep,
)

subdir('bench')
