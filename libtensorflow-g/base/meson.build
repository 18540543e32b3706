version_parts = meson.project_version().split('.')
public_headers += configure_file(
  input: 'tfg-version.h.in',
  output: 'tfg-version.h',
  configuration: {
    'MAJOR': version_parts[0],
    'MINOR': version_parts[1],
    'MICRO': version_parts[2],
    'VERSION': meson.project_version(),
  },
)

public_headers += files('tfg-dtype.h', 'tfg-error.h', 'tfg-macros.h', 'tfg-storage-type.h')

sources += files(
  'tfg-async-result.c',
  'tfg-background.c',
  'tfg-dtype.c',
  'tfg-error.c',
  'tfg-scalar.c',
  'tfg-settings.c',
  'tfg-shape.c',
  'tfg-shared-object.c',
  'tfg-storage-type.c',
  'tfg-version.c',
)

sources += files('tfg-folders.c', 'tfg-loadable.c')

# Apart from config.h, so that another prefix recompiles one file.
folders = configuration_data()
folders.set_quoted('TFG_LOCALE_DIR', get_option('prefix') / get_option('localedir'))
folders.set_quoted('TFG_LOCALE_FOLDER', ways_to_prefix['libdir'] / get_option('localedir'))
folders.set_quoted('TFG_MODULE_DIR', get_option('prefix') / get_option('libdir') / api_name)
folders.set_quoted('TFG_MODULE_FOLDER', api_name)
configure_file(output: 'tfg-folders-config.h', configuration: folders)
