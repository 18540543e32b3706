# The first three use the typelib alone, and the others the module.
gjs_tests += files(
  'js/test-errors.js',
  'js/test-signals.js',
  'js/test-tasks.js',
  'js/test-arguments.js',
  'js/test-collector.js',
  'js/test-custom-op.js',
  'js/test-custom-op-errors.js',
  'js/test-custom-op-memory.js',
  'js/test-files.js',
  'js/test-model.js',
  'js/test-module.js',
  'js/test-profiler.js',
  'js/test-scopes.js',
  'js/test-typed-arrays.js',
)
vala_tests += files('vala/test-binding.vala', 'vala/test-custom-op.vala')
vala_tests += files('vala/test-files.vala')
vala_tests += files('vala/test-model.vala')
vala_support += files('vala/support.vala')
vala_tests += files('vala/test-profiler.vala')
gjs_tests += files('js/test-sparse.js')
vala_tests += files('vala/test-sparse.vala')
gjs_tests += files('js/test-graphs.js')
vala_tests += files('vala/test-graphs.vala')
gjs_tests += files('js/test-training.js')
vala_tests += files('vala/test-training.vala')
gjs_tests += files('js/test-text.js')
vala_tests += files('vala/test-text.vala')
gjs_tests += files('js/test-tables.js')
vala_tests += files('vala/test-tables.vala')
vala_tests += files('vala/test-syntax.vala')
gjs_tests += files('js/test-pictures.js')
vala_tests += files('vala/test-pictures.vala')
