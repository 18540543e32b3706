executable('first-c', 'first.c', dependencies: tfg_dep)

if have_vapi and add_languages('vala', required: false, native: false)
  # The C that valac writes is not ours to lint.
  executable('first-vala', 'first.vala', c_args: '-w', dependencies: [tfg_dep, tfg_vapi])
endif
