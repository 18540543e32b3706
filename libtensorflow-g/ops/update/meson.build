sources += files('tfg-training-ops.c', 'tfg-update-ops.c')
