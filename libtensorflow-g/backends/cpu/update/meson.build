sources += files('tfg-cpu-training.c', 'tfg-cpu-update.c')
vector_sources += files('tfg-cpu-update.c')
