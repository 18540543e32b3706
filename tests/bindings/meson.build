gjs_tests += files('js/test-errors.js', 'js/test-signals.js', 'js/test-tasks.js')
vala_tests += files('vala/test-binding.vala')
