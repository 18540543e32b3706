sources += files(
  'tfg-gather-ops.c',
  'tfg-join-ops.c',
  'tfg-shape-rules.c',
  'tfg-slice-ops.c',
  'tfg-view-ops.c',
)
