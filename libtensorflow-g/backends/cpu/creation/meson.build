sources += files('tfg-cpu-creation.c', 'tfg-cpu-normal.c', 'tfg-cpu-philox.c', 'tfg-cpu-uniform.c')
vector_sources += files('tfg-cpu-normal.c', 'tfg-cpu-philox.c')
