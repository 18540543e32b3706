public_headers += files('tfg-indexing.h', 'tfg-reductions.h', 'tfg-shaping.h')
sources += files('tfg-index.c', 'tfg-indexing.c', 'tfg-reductions.c', 'tfg-shaping.c')
public_headers += files('tfg-creation.h', 'tfg-ndarray-math.h')
sources += files('tfg-creation.c', 'tfg-ndarray-math.c')
