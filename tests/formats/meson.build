c_tests += files('test-idx.c')
