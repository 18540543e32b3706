sources += files(
  'tfg-affine.c',
  'tfg-convolution-ops.c',
  'tfg-matmul-ops.c',
  'tfg-pooling-ops.c',
  'tfg-window.c',
)
