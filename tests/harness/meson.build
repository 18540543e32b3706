c_test_deps += declare_dependency(
  link_whole: static_library('tsan-shim', 'tsan-shim.c',
    c_args: '-fno-sanitize=thread',
    dependencies: [gio_dep, dependency('dl')],
  ),
)

executable('planted-race', 'planted-race.c', dependencies: c_test_deps)
