sources += files('tfg-shape-rules.c', 'tfg-view-ops.c')
