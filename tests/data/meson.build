c_tests += files('test-array-iterator.c')
