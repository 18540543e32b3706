if not have_gir
  subdir_done()
endif

meson.add_devenv({'GJS_PATH': meson.current_source_dir()}, method: 'prepend')

# GJS searches this folder of each of XDG_DATA_DIRS.
gjs_dir = get_option('datadir') / 'gjs-1.0'

install_data('tensorflowG.js', install_dir: gjs_dir, install_tag: 'runtime')
install_subdir('tensorflow-g', install_dir: gjs_dir, install_tag: 'runtime')
