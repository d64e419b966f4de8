install_headers('gst/gpu/kernel.h', subdir: 'gstreamer-1.0/gst/gpu')

kernel_texts = custom_target(
  input: ['colour.h', 'custom.h', 'gst/gpu/kernel.h', 'job.h', 'light.h', 'load.h', 'lut.h', 'prelude.h',
          'sampled.h', 'simple-after.cu', 'simple-before.cu', 'store.h'],
  output: 'kernel-texts.c',
  capture: true,
  command: [find_program('embed.py'), '@INPUT@'],
)

stages = []
foreach line : fs.read('../common/process/stages/list.h').split('\n')
  if line.startswith('  STAGE (')
    stages += line.split('(')[1].split(',')[0]
  endif
endforeach

# Each family of kernels is compiled by itself, with the definitions that family.h needs.
kernel_families = {}
foreach name : ['batch', 'deinterlace', 'draw', 'map', 'pointwise', 'separable', 'v210'] + stages
  list = 'GPU_@0@_KERNELS'.format(name.to_upper())
  if fs.exists(name + '.h') and fs.read(name + '.h').contains(list)
    kernel_families += {name: [
      '-DFAMILY=' + name, '-DFAMILY_HEADER="@0@.h"'.format(name), '-DFAMILY_KERNELS=' + list,
      '-DFAMILY_ARGS=Gpu@0@@1@Args'.format(name.substring(0, 1).to_upper(), name.substring(1)),
    ]}
  endif
endforeach

kernel_images = {}

if have_cuda
  # Machine code for each architecture that this nvcc knows, and PTX of the oldest for all other GPUs.
  known = run_command(nvcc, '--list-gpu-code', check: true).stdout().split()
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

  # Jetson Orin and Thor exist only beside an Arm processor.
  absent = host_machine.cpu_family() == 'aarch64' ? [] : ['87', '110']
  gencode = []
  foreach arch : archs
    if 'sm_' + arch in known and arch not in absent
      if gencode == []
        gencode += '-gencode=arch=compute_@0@,code=compute_@0@'.format(arch)
      endif
      gencode += '-gencode=arch=compute_@0@,code=sm_@0@'.format(arch)
    endif
  endforeach
  if gencode == []
    error('No architecture in cuda-archs suits this host and its nvcc, which knows: ' + ' '.join(known))
  endif

  # Before CUDA 13, the stronger compression would need a newer driver than the default does.
  compression = cuda_version >= 13000 ? '-Xfatbin=-compress-all,-compress-mode=size' : '-Xfatbin=-compress-all'

  bin2c = [find_program('bin2c', dirs: cuda_bin), '--const', '--type', 'longlong', '--name']

  foreach family, defines : kernel_families
    fatbin = custom_target(
      input: 'entries.cu',
      output: family + '.fatbin',
      depfile: family + '.d',
      command: [
        nvcc, '--fatbin', compression, gencode, defines, '-DGPU_BATCH_JOBS=@0@'.format(batch_jobs),
        get_option('werror') ? ['-Werror=all-warnings'] : [],
        '-MD', '-MF', '@DEPFILE@', '-o', '@OUTPUT@', '@INPUT@',
      ],
    )
    kernel_images += {family: custom_target(
      input: fatbin,
      output: family + '-image.c',
      capture: true,
      command: [bin2c, 'gst_gpu_@0@_image'.format(family), '@INPUT@'],
    )}
  endforeach
endif
