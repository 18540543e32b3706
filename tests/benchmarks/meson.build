# The contenders that are written in C. `run` installs a peer before it asks for its program.
openblas_peer = dependency('openblas', required: false)
starpu_peer = dependency('starpu-1.3', include_type: 'system', required: false)
onednn_peer = dependency('', required: false)
if cc.has_header_symbol('dnnl.h', 'dnnl_matmul_desc_init')
  onednn_peer = cc.find_library('dnnl')
endif

contender_library = static_library('contender', 'contenders/contender.c',
  build_by_default: false,
  dependencies: gio_dep,
)
contenders = []

vala_operator_dep = dependency('', required: false)
if have_vala
  vala_operator_dep = declare_dependency(
    dependencies: tfg_dep,
    link_with: static_library('vala-operator', 'contenders/vala-operator.vala',
      build_by_default: false,
      c_args: '-w',
      dependencies: [tfg_dep, tfg_vapi],
    ),
  )
endif

foreach name, dep : {
  'tfg-custom': vala_operator_dep,
  'tfg-kernels': tfg_dep,
  'tfg-tasks': tfg_private_dep,
  'onednn': onednn_peer,
  'openblas': openblas_peer,
  'starpu': starpu_peer,
}
  if dep.found()
    contenders += executable(name, 'contenders' / name + '.c',
      build_by_default: false,
      dependencies: [dep, gio_dep],
      link_with: contender_library,
    )
  endif
endforeach

alias_target('contenders', contenders)
