install_headers('gst/gpu/kernel.h', subdir: 'gstreamer-1.0/gst/gpu')

kernel_texts = custom_target(
  input: ['args.h', 'custom-args.h', 'custom.h', 'gst/gpu/kernel.h', 'light.h', 'lut.h', 'prelude.h', 'read.h',
          'sample.h', 'simple-after.cu', 'simple-before.cu', 'sink.h'],
  output: 'kernel-texts.c',
  capture: true,
  command: [find_program('embed.py'), '@INPUT@'],
)

kernel_image = []

if have_cuda
  # Machine code for each architecture that this nvcc knows, and PTX for GPUs newer than all of them.
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
  gencode = []
  newest = ''
  archs = get_option('cuda-archs')
  if archs == ['native']
    smi = find_program('nvidia-smi', required: false)
    found = smi.found() ? run_command(smi, '--query-gpu=compute_cap', '--format=csv', check: false).stdout() : ''
    archs = []
    foreach code : known
      arch = code.split('_')[1]
      if arch == '75' or arch in found.replace('.', '').split()
        archs += arch
      endif
    endforeach
  endif
  foreach arch : archs
    if 'sm_' + arch in known
      gencode += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
      newest = arch
    endif
  endforeach
  if newest == ''
    error('This nvcc knows none of the architectures in cuda-archs. It knows: ' + ' '.join(known))
  endif
  gencode += '-gencode=arch=compute_@0@,code=compute_@0@'.format(newest)

  bin2c = [find_program('bin2c', dirs: cuda_bin), '--const', '--type', 'longlong', '--name']

  fatbin = custom_target(
    input: 'entries.cu',
    output: 'kernels.fatbin',
    depfile: 'kernels.d',
    command: [
      nvcc, '--fatbin', '-lineinfo', gencode, get_option('werror') ? ['-Werror=all-warnings'] : [],
      '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@',
    ],
  )
  kernel_image = custom_target(
    input: fatbin,
    output: 'kernel-image.c',
    capture: true,
    command: [bin2c, 'gst_gpu_kernel_image', '@INPUT@'],
  )
endif
