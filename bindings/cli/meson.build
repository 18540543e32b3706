cli_sources = files(
  'bench.c',
  'check-cases.c',
  'check.c',
  'convert.c',
  'gradients.c',
  'info.c',
  'inspect.c',
  'main.c',
  'model.c',
  'names.c',
  'ops.c',
  'report.c',
  'run.c',
)

library_folder = '$ORIGIN' / ways_to_prefix['bindir'] / get_option('libdir')
loaders = gnome.compile_resources('loaders', 'loaders/loaders.gresource.xml', source_dir: 'loaders')
# The interpreter that runs meson is the distribution's, which has PyGObject.
default_python = import('python').find_installation().full_path()

cli = executable('tensorflow-g', cli_sources, loaders,
  c_args: '-DDEFAULT_PYTHON="@0@"'.format(default_python),
  dependencies: [tfg_dep, json_dep, math_dep],
  install: true,
  install_rpath: get_option('prefix') == '/usr' ? '' : library_folder,
)
runtime_targets += cli
install_man('tensorflow-g.1')
