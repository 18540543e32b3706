sources += files(
  'tfg-cpu-bias.c',
  'tfg-cpu-convolution-direct.c',
  'tfg-cpu-convolution-pieces.c',
  'tfg-cpu-convolution-plain.c',
  'tfg-cpu-convolution-pointwise.c',
  'tfg-cpu-convolution-staging.c',
  'tfg-cpu-convolution-unfolded.c',
  'tfg-cpu-convolution-winograd.c',
  'tfg-cpu-convolution.c',
  'tfg-cpu-linear.c',
  'tfg-cpu-matmul.c',
  'tfg-cpu-pool-plain.c',
  'tfg-cpu-pool.c',
  'tfg-cpu-product-plain.c',
  'tfg-cpu-product-skipping.c',
  'tfg-cpu-product.c',
  'tfg-cpu-window.c',
)

vector_sources += files(
  'tfg-cpu-block-vector.c',
  'tfg-cpu-linear-vector.c',
  'tfg-cpu-narrow-vector.c',
  'tfg-cpu-pool-vector.c',
  'tfg-cpu-skipping-vector.c',
  'tfg-cpu-winograd-vector.c',
)

# oneDNN has no pkg-config file, and its CMake package asks for OpenCL's headers.
onednn_dep = cc.find_library('dnnl', has_headers: 'dnnl.h', required: get_option('onednn'))
have_onednn = false
if onednn_dep.found()
  # Only these two builds can be told to stay on the calling thread.
  onednn_runtime = 'DNNL_CPU_THREADING_RUNTIME == DNNL_RUNTIME_@0@'
  onednn_test = '#include <dnnl.h>\n_Static_assert (@0@, "");'
  onednn_has_openmp = cc.compiles(onednn_test.format(onednn_runtime.format('OMP')),
    name: 'oneDNN uses OpenMP')
  onednn_is_usable = cc.compiles(
    onednn_test.format('DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR >= 206'),
    name: 'oneDNN is 2.6 or later',
  ) and (onednn_has_openmp or cc.compiles(onednn_test.format(onednn_runtime.format('SEQ')),
    name: 'oneDNN is sequential'))
  have_onednn = get_option('onednn').require(onednn_is_usable,
    error_message: 'oneDNN must be 2.6 or later, built for OpenMP or without threads').allowed()
endif

config.set10('HAVE_ONEDNN', have_onednn)
if have_onednn
  sources += files('tfg-cpu-convolution-onednn.c', 'tfg-cpu-onednn.c', 'tfg-cpu-product-onednn.c')
  library_deps += onednn_dep
  if onednn_has_openmp
    library_deps += cc.find_library('gomp')
  endif
endif
