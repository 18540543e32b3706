scanner = find_program('g-ir-scanner', required: get_option('introspection'))
have_gir = scanner.found()
have_vapi = false

if have_gir
  tfg_gir = gnome.generate_gir(libtfg,
    sources: public_headers + sources,
    namespace: 'Tfg',
    nsversion: '1.0',
    identifier_prefix: 'Tfg',
    symbol_prefix: 'tfg',
    export_packages: api_name,
    header: 'tensorflow-g.h',
    includes: 'Gio-2.0',
    include_directories: source_dirs,
    extra_args: ['-DTFG_COMPILATION', '--quiet', '--warn-all'],
    fatal_warnings: get_option('werror'),
    install: true,
  )
  runtime_targets += tfg_gir

  have_vapi = find_program('vapigen', required: get_option('vapi')).found()
  if have_vapi
    tfg_vapi = gnome.generate_vapi(api_name,
      sources: tfg_gir[0],
      packages: 'gio-2.0',
      metadata_dirs: meson.current_source_dir(),
      install: true,
    )
  endif
endif
