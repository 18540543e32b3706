if not have_gir
  subdir_done()
endif

meson.add_devenv({'PYTHONPATH': meson.current_source_dir()}, method: 'prepend')

python_dir = get_option('python_dir')
if python_dir == ''
  python_dir = import('python').find_installation().get_install_dir(pure: true)
endif

install_data('gi/overrides/Tfg.py',
  install_dir: python_dir / 'gi' / 'overrides',
  install_tag: 'python-runtime',
)
install_subdir('tensorflow_g',
  exclude_directories: '__pycache__',
  install_dir: python_dir,
  install_tag: 'python-runtime',
)
