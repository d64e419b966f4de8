project('gst-gpu', 'c',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')

add_project_arguments(
  cc.get_supported_arguments(
    '-Wno-unused-parameter', '-Wno-missing-field-initializers', '-Wmissing-prototypes', '-Wshadow',
    '-Wundef', '-Wvla', '-Wwrite-strings', '-Wformat=2',
  ),
  '-D_GNU_SOURCE', '-DG_LOG_DOMAIN="GstGpu"',
  # Clang takes a g_autoptr that only holds a lock for an unused variable.
  cc.get_id() == 'clang' ? '-Wno-unused-variable' : [],
  language: 'c',
)

gst_version = '>= 1.22'
gst_deps = [
  dependency('gstreamer-1.0', version: gst_version, include_type: 'system'),
  dependency('gstreamer-base-1.0', version: gst_version, include_type: 'system'),
  dependency('gstreamer-video-1.0', version: gst_version, include_type: 'system'),
  dependency('gstreamer-allocators-1.0', version: gst_version, include_type: 'system'),
]
libm = cc.find_library('m', required: false)
libdl = cc.find_library('dl', required: false)

# Only nvcc and the headers come from the toolkit. The driver is opened at run time.
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
have_cuda = nvcc.found()
cuda_headers = []
if have_cuda
  cuda_root = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
  cuda_bin = cuda_root / 'bin'
  if fs.is_dir(cuda_root / 'conda-meta')
    cuda_root = cuda_root / 'targets' / host_machine.cpu_family().replace('aarch64', 'sbsa') + '-linux'
  endif
  cuda_libs = [cuda_root / 'lib64', cuda_root / 'lib']
  if cuda_root != '/usr' and fs.is_dir(cuda_root / 'include')
    cuda_headers = declare_dependency(compile_args: '-isystem' + cuda_root / 'include')
  endif
  have_cuda = cc.has_header_symbol('cudaTypedefs.h', 'PFN_cuGetProcAddress_v12000',
                                   dependencies: cuda_headers, required: get_option('cuda'))
endif

cuda_version = have_cuda ? cc.compute_int('CUDA_VERSION', prefix: '#include <cuda.h>', dependencies: cuda_headers) : 0

# From CUDA 12.1 on, a kernel's argument may be larger than 4 KiB.
batch_jobs = have_cuda and cuda_version < 12010 ? 6 : 32

config = configuration_data()
config.set('GPU_BATCH_JOBS', batch_jobs)
config.set('HAVE_CUDA', have_cuda)
config.set('HAVE_NVTX', have_cuda and cc.has_header('nvtx3/nvToolsExtCuda.h', dependencies: cuda_headers))
config.set('HAVE_CUPTI', have_cuda and cc.has_header('cupti.h', dependencies: cuda_headers))
config.set_quoted('PACKAGE', meson.project_name())
config.set_quoted('VERSION', meson.project_version())
configure_file(output: 'config.h', configuration: config)

subdir('kernels')
subdir('common')
subdir('plugins')
subdir('pipelines')
subdir('tests')

summary('CUDA', have_cuda, bool_yn: true)
