sources += files(
  'tfg-cpu-gather.c',
  'tfg-cpu-lookup.c',
  'tfg-cpu-rows.c',
  'tfg-cpu-selection.c',
  'tfg-cpu-shape.c',
  'tfg-cpu-strided.c',
)
vector_sources += files('tfg-cpu-rows.c')
