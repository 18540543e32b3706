sources += files('tfg-cpu-share.c')

vector_sources += files(
  'tfg-cpu-attention.c',
  'tfg-cpu-pack.c',
  'tfg-cpu-packed-block.c',
  'tfg-cpu-packed-bottleneck.c',
  'tfg-cpu-packed-depthwise.c',
  'tfg-cpu-packed-sliding.c',
  'tfg-cpu-packed-winograd.c',
  'tfg-cpu-packed.c',
)
