c_tests += files('test-math.c')
