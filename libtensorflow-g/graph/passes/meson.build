sources += files(
  'tfg-attention-rules.c',
  'tfg-bottleneck-rule.c',
  'tfg-fold-rules.c',
  'tfg-layout-rules.c',
  'tfg-optimize.c',
  'tfg-packed-rules.c',
  'tfg-pattern-rules.c',
  'tfg-rewrite.c',
)
