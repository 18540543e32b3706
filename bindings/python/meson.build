if not have_gir
  subdir_done()
endif

meson.add_devenv({'PYTHONPATH': [meson.current_build_dir(), meson.current_source_dir()]},
  method: 'prepend',
)

python = import('python').find_installation()
python_dir = get_option('python_dir')
if get_option('wheel')
  python_dir = python.get_install_dir(pure: false)
elif python_dir == ''
  python_dir = run_command(python, files('packaging/site_dir.py'), get_option('prefix'),
    check: true,
  ).stdout().strip()
endif
subdir('packaging')

install_data('gi/overrides/Tfg.py',
  install_dir: python_dir / 'gi' / 'overrides',
  install_tag: 'python-runtime',
)
caches = []
foreach folder : ['', 'mxnet', 'mxnet/module', 'mxnet/ndarray', 'mxnet/symbol']
  caches += folder / '__pycache__'
endforeach
install_subdir('tensorflow_g',
  exclude_directories: caches,
  install_dir: python_dir,
  install_tag: 'python-runtime',
)

want_extension = get_option('python_extension')
pygobject_dep = dependency('pygobject-3.0', include_type: 'system', required: want_extension)
if pygobject_dep.found()
  python_dep = python.dependency(required: want_extension)
  if python_dep.found()
    runtime_targets += python.extension_module('_tensorflow_g',
      'capsule.c', 'getter.c', 'parameters.c', 'shortcut.c', 'wrapper.c',
      c_args: '-DGETTEXT_PACKAGE="@0@"'.format(gettext_domain),
      dependencies: [tfg_dep, math_dep, pygobject_dep, python_dep.as_system()],
      install: true,
      install_dir: python_dir,
      install_tag: 'python-runtime',
    )
  endif
endif
