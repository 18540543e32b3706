public_headers += files('tfg-idx.h')
sources += files('tfg-idx.c', 'tfg-reader.c')
