if have_onednn
  c_tests += files('test-onednn.c')
endif
c_tests += files('test-philox.c')
