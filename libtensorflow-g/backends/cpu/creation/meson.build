sources += files('tfg-cpu-philox.c')
vector_sources += files('tfg-cpu-philox.c')
