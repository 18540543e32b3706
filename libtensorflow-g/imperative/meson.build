public_headers += files(
  'tfg-autograd.h',
  'tfg-creation.h',
  'tfg-indexing.h',
  'tfg-invoke.h',
  'tfg-linear.h',
  'tfg-ndarray-math.h',
  'tfg-reductions.h',
  'tfg-shaping.h',
)

sources += files(
  'tfg-autograd.c',
  'tfg-backward.c',
  'tfg-creation.c',
  'tfg-eager-gradient.c',
  'tfg-index.c',
  'tfg-indexing.c',
  'tfg-invocation.c',
  'tfg-invoke.c',
  'tfg-linear.c',
  'tfg-ndarray-math.c',
  'tfg-raw-call.c',
  'tfg-record.c',
  'tfg-reductions.c',
  'tfg-shaping.c',
  'tfg-view-record.c',
)
