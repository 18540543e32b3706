public_headers += files('tfg-indexing.h', 'tfg-reductions.h', 'tfg-shaping.h')
sources += files('tfg-index.c', 'tfg-indexing.c', 'tfg-reductions.c', 'tfg-shaping.c')
