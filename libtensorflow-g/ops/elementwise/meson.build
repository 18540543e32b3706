sources += files(
  'tfg-activation-ops.c',
  'tfg-binary-ops.c',
  'tfg-copy-op.c',
  'tfg-elementwise-rules.c',
  'tfg-logic-ops.c',
  'tfg-select-ops.c',
  'tfg-unary-ops.c',
)
