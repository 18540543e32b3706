public_headers += files('tfg-idx.h')
sources += files('tfg-dialect.c', 'tfg-eager-builder.c', 'tfg-idx.c', 'tfg-reader.c')

public_headers += files('tfg-bundle.h', 'tfg-dlpack.h')
sources += files(
  'tfg-bundle-load.c',
  'tfg-bundle-save.c',
  'tfg-bundle.c',
  'tfg-cursor.c',
  'tfg-dlpack.c',
  'tfg-json.c',
  'tfg-npy.c',
  'tfg-npz.c',
  'tfg-params.c',
  'tfg-payload.c',
  'tfg-safetensors.c',
  'tfg-schema.c',
  'tfg-writer.c',
)

public_headers += files('tfg-symbol-json.h')
sources += files('tfg-symbol-json-read.c', 'tfg-symbol-json-write.c', 'tfg-symbol-json.c')
public_headers += files('tfg-model.h', 'tfg-port.h')
sources += files(
  'tfg-model-json.c',
  'tfg-model-load.c',
  'tfg-model-run.c',
  'tfg-model-save.c',
  'tfg-model-shapes.c',
  'tfg-model.c',
  'tfg-port.c',
)

subdir('mxnet')
subdir('onnx')
