c_tests += files('test-training.c')
