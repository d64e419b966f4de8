demo = executable('demo-player', 'demo.c',
                  dependencies: [gst_deps, dependency('gio-2.0', include_type: 'system')])

# The examples of the C API. nvcc only compiles them, so that meson links them as it does the rest.
gst_app = dependency('gstreamer-app-1.0', include_type: 'system', required: get_option('tests'))
example_plugins = []
example_plugin_dir = meson.current_build_dir()
if have_cuda and gst_app.found() and not get_option('tests').disabled() and get_option('b_sanitize') == 'none'
  includes = run_command('pkg-config', '--cflags-only-I', 'gstreamer-app-1.0', check: true).stdout().split()
  runtime = [cc.find_library('cudart_static', dirs: cuda_libs), cc.find_library('stdc++'),
             cc.find_library('rt'), libdl, dependency('threads')]
  foreach path : ['appsink', 'appsrc', 'elements/invert', 'elements/lighten']
    name = fs.name(path)
    object = custom_target(
      input: path + '.cu',
      output: name + '.o',
      command: [nvcc, gencode, includes, '-I', meson.project_source_root() / 'common', '-Xcompiler=-fPIC',
                '-diag-suppress=550,1217', # G_DEFINE_TYPE's parent class, and GLib's printf attributes
                '-c', '-o', '@OUTPUT@', '@INPUT@'],
      depend_files: public_headers,
    )
    if path == name
      executable(name, object, dependencies: [gstgpu_dep, gst_app, runtime])
    else
      example_plugins += shared_module('gst' + name, object, dependencies: [gstgpu_dep, runtime])
    endif
  endforeach
endif
