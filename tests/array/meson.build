c_support += files('arrays.c')

c_tests += files('test-memory.c', 'test-programs.c', 'test-signals.c', 'test-values.c')
