public_headers += files('tfg-idx.h')
sources += files('tfg-eager-builder.c', 'tfg-idx.c', 'tfg-reader.c')

subdir('mxnet')
