demo = executable('demo-player', 'demo.c',
                  dependencies: [gst_deps, dependency('gio-2.0', include_type: 'system')])

# The two examples of the C API. nvcc only compiles them, so that meson links them as it does the rest.
gst_app = dependency('gstreamer-app-1.0', include_type: 'system', required: get_option('tests'))
if have_cuda and gst_app.found() and not get_option('tests').disabled() and get_option('b_sanitize') == 'none'
  includes = run_command('pkg-config', '--cflags-only-I', 'gstreamer-app-1.0', check: true).stdout().split()
  runtime = [cc.find_library('cudart', dirs: cuda_libs), cc.find_library('stdc++')]
  foreach name : ['appsink', 'appsrc']
    object = custom_target(
      input: name + '.cu',
      output: name + '.o',
      command: [nvcc, gencode, includes, '-I', meson.project_source_root() / 'common',
                '-diag-suppress=1217', # GLib's printf attributes
                '-c', '-o', '@OUTPUT@', '@INPUT@'],
      depend_files: public_headers,
    )
    executable(name, object, dependencies: [gstgpu_dep, gst_app, runtime])
  endforeach
endif
