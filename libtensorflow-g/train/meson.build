public_headers += files(
  'tfg-adam-w.h',
  'tfg-adam.h',
  'tfg-basic-metrics.h',
  'tfg-initializer.h',
  'tfg-metric.h',
  'tfg-optimizer.h',
  'tfg-sgd.h',
)

sources += files(
  'tfg-adam-w.c',
  'tfg-adam.c',
  'tfg-basic-metrics.c',
  'tfg-initializer.c',
  'tfg-metric.c',
  'tfg-optimizer.c',
  'tfg-sgd.c',
)
