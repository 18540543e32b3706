sources += files('tfg-creation-ops.c', 'tfg-random-ops.c')
