gst_check = dependency('gstreamer-check-1.0', version: gst_version, include_type: 'system',
                       required: get_option('tests'))
if not gst_check.found()
  subdir_done()
endif

gst_controller = dependency('gstreamer-controller-1.0', include_type: 'system')
tests_inc = include_directories('.')

with_tsan = get_option('b_sanitize') == 'thread'
tsan_hints = static_library('tsan-hints', 'support/tsan.c', dependencies: gst_deps,
                            build_by_default: false)
tsan_dep = []
if with_tsan
  tsan_dep = declare_dependency(link_whole: tsan_hints, link_args: '-rdynamic', dependencies: libdl,
                                compile_args: '-DWITH_TSAN')
endif

reference_dep = declare_dependency(
  link_with: static_library('reference', 'support/assets.c', 'support/picture.c', 'support/reference.c',
                            'support/reference-colour.c', 'support/reference-scale.c',
                            'support/reference-deinterlace.c',
                            'support/reference-stages.c', dependencies: gstgpu_dep),
  # STAGES() overrides the defaults that it starts with.
  compile_args: cc.get_supported_arguments('-Wno-override-init', '-Wno-initializer-overrides'),
  include_directories: tests_inc,
  dependencies: gstgpu_dep,
)

rig_dep = declare_dependency(
  link_whole: static_library('rig', 'support/numbered.c', 'support/outsiders.c', 'support/rig.c',
                             'support/scene-trial.c', 'support/suite.c', 'support/trial.c', 'support/usage.c',
                             dependencies: [reference_dep, gst_check, gst_app]),
  dependencies: [reference_dep, gst_check, gst_app, libdl, tsan_dep],
)

fake_camera = shared_library('fake-camera', 'support/fake-camera.c',
                             dependencies: [libdl, dependency('threads')])

fake_cufile = shared_library('fake-cufile', 'support/fake-cufile.c', include_directories: common_inc,
                             dependencies: gst_deps)
recording_dep = declare_dependency(
  link_whole: static_library('recording', 'support/fake-disk.c', 'support/recording.c',
                             dependencies: [reference_dep, gst_check, gst_app]),
  link_with: fake_cufile,
  link_args: '-rdynamic',
  dependencies: libdl,
)

test_env = {
  'GST_PLUGIN_PATH_1_0': get_option('b_sanitize') == 'none' ? plugin_dir : '',
  'GST_REGISTRY_1_0': meson.current_build_dir() / 'registry.bin',
  'G_SLICE': 'always-malloc',
  'LSAN_OPTIONS': 'suppressions=' + meson.current_source_dir() / 'support/leaks.supp',
}

examples_env = example_plugins.length() == 0 ? {} : {
  'GST_PLUGIN_PATH_1_0': [plugin_dir, example_plugin_dir],
  'GST_REGISTRY_1_0': meson.current_build_dir() / 'examples-registry.bin',
}

families_flag = '-DKERNEL_FAMILIES='
foreach family : kernel_families.keys()
  families_flag += 'FAMILY(@0@)'.format(family)
endforeach

# Each gst-check program, and what it needs beyond the rig.
programs = {
  'elements/aggregator': {},
  'elements/analytics': {'deps': libdl},
  'elements/animation': {},
  'elements/batch': {},
  'elements/budget': {},
  'elements/camera': {
    'deps': declare_dependency(link_with: fake_camera,
                               link_args: ['-Wl,--no-as-needed', fake_camera.full_path()]),
  },
  'elements/chaos': {},
  'elements/compositor': {},
  'elements/controls': {'deps': gst_controller},
  'elements/deinterlace': {},
  'elements/devices': {},
  'elements/embed': {},
  'elements/faults': {'deps': recording_dep, 'priority': 1},
  'elements/fields': {},
  'elements/filter': {'deps': gst_controller},
  'elements/flow': {},
  'elements/ipc': {'deps': declare_dependency(sources: '../plugins/ipc/description.c')},
  'elements/jobs': {'is_parallel': not have_cuda, 'env': examples_env},
  'elements/kernel': {},
  'elements/load': {'is_parallel': not have_cuda},
  'elements/log': {},
  'elements/memory': {},
  'elements/negotiation': {},
  'elements/no-gpu': {'deps': libdl, 'env': {'GST_GPU_DEVICE': 'cpu'}},
  'elements/nvcodec': {},
  'elements/orientation': {},
  'elements/overlay': {},
  'elements/pinning': {},
  'elements/process': {},
  'elements/record': {'deps': recording_dep},
  'elements/replay': {
    'deps': recording_dep,
    'env': {'FIXTURES': meson.current_source_dir() / 'fixtures'},
  },
  'elements/sampling': {},
  'elements/stalls': {},
  'elements/tensor': {},
  'elements/trace': {'deps': recording_dep},
  'elements/transfer': {},
  'kernels/custom': {},
  'kernels/parsers': {},
  'kernels/stages': {},
}
# ThreadSanitizer cannot see the atomics in libavcodec, and takes minutes over the pixel checks that
# use only one queue.
if not with_tsan
  programs += {'elements/neighbours': {}, 'kernels/convert': {'priority': 1}, 'kernels/scenes': {},
               'kernels/variants': {'deps': declare_dependency(compile_args: families_flag)}}
endif
if have_cuda
  programs += {'elements/cuda': {'deps': [cuda_headers, libdl]}}
endif

kernel_programs = []
foreach name, extra : programs
  program = executable(fs.name(name), name + '.c', dependencies: [rig_dep, extra.get('deps', [])])
  # The sanitizer's own memory grows with every launch, so it would fail a test of flat memory.
  suites = name in ['elements/no-gpu', 'elements/load'] ? [] : ['memcheck']
  if name.startswith('kernels/') or name in ['elements/kernel', 'elements/tensor']
    suites += 'kernels'
    kernel_programs += program
  endif
  test(name, program,
    env: test_env + extra.get('env', {}), depends: plugin, timeout: 300,
    priority: extra.get('priority', 0), is_parallel: extra.get('is_parallel', true), suite: suites,
  )
endforeach

on_screen = find_program('support/on-screen')
# ThreadSanitizer cannot see the locks in Mesa.
if not with_tsan
  test('elements/gl', on_screen,
       args: executable('gl', 'elements/gl.c', 'support/fake-textures.c', dependencies: [rig_dep, libdl]),
       env: test_env, depends: plugin, timeout: 300)
endif

if with_tsan
  test('elements/race', executable('race', 'elements/race.c', dependencies: [gstgpu_dep, tsan_dep]))
endif

subdir('bench')

# These run programs that were not built with the sanitizer, or gain nothing from it.
if get_option('b_sanitize') == 'none'
  if have_cuda
    nvrtc = cc.find_library('nvrtc', dirs: cuda_libs, required: get_option('cuda'))
    if nvrtc.found()
      examples = meson.project_source_root() / 'pipelines' / 'kernels'
      test('kernels/compile', executable('compile', 'kernels/compile.c', dependencies: rig_dep),
           env: test_env + {'EXAMPLES': examples}, depends: plugin, timeout: 300)

      compiled = []
      foreach kind : ['ptx', 'fatbin']
        compiled += custom_target(
          input: examples / 'mosaic.cu',
          output: 'mosaic.' + kind,
          command: [nvcc, '--' + kind, kind == 'ptx' ? '-arch=compute_75' : gencode,
                    '-I', meson.project_source_root() / 'kernels', '-o', '@OUTPUT@', '@INPUT@'],
          build_by_default: true,
        )
      endforeach
      test('kernels/examples', find_program('kernels/examples.py'), args: [examples, compiled],
           env: test_env, depends: plugin, timeout: 300)
    endif
  endif

  if example_plugins.length() > 0
    test('elements/examples', executable('examples', '../pipelines/elements/check.c', dependencies: gst_check),
         env: test_env + examples_env,
         depends: [plugin, example_plugins], timeout: 300)
  endif
  test('elements/launch', find_program('elements/launch'), args: [fake_camera, demo],
       env: test_env, depends: plugin, timeout: 300)
  test('elements/racecheck', find_program('elements/racecheck'), args: kernel_programs,
       env: test_env, depends: plugin, timeout: 3000)
  test('elements/threads', find_program('elements/threads'), env: test_env, depends: plugin, timeout: 300)
  test('elements/display', on_screen, args: files('elements/display'), env: test_env, depends: plugin, timeout: 300)
  test('elements/interchange', find_program('elements/interchange'),
       env: test_env, depends: plugin, timeout: 300)
  test('python/package', find_program('python/run'), timeout: 1200, depends: [plugin, typelib, fake_camera],
       env: test_env + {'GI_TYPELIB_PATH': typelib.length() > 0 ? common_dir : '',
                        'LD_LIBRARY_PATH': [common_dir, gst_check.get_variable(pkgconfig: 'libdir')],
                        'FAKE_CAMERA_LIBRARY': fake_camera.full_path(),
                        'EXAMPLE_PROGRAMS': meson.project_build_root() / 'pipelines'})
  test('bench/kernels', kernel_bench, env: test_env, depends: plugin, timeout: 300,
       args: ['--shrink=10', '--frames=1', '--no-peer', '--table', '--scenes', '--pairs', '--every=97', '--geometries=10'])
  test('bench/streams', streams_bench, args: ['live', '2'], env: test_env, depends: plugin)
  test('bench/processes', processes_bench, args: ['64', '64'], env: test_env, depends: plugin, timeout: 300)
  test('bench/textures', on_screen, args: [textures_bench, '16', '16'], env: test_env, depends: plugin,
       timeout: 300)
  test('bench/smoke', bench, args: ['--no-peer', '--windows=1', 'small', 'crop'],
       env: test_env, depends: plugin, timeout: 300)
endif
