c_support += files('arrays.c')

c_tests += files('test-bulks.c', 'test-memory.c',  'test-signals.c', 'test-values.c')
