sources += files('tfg-op.c', 'tfg-param.c')

operator_families = ['elementwise', 'creation', 'reduction', 'shape', 'linear', 'neural', 'update']

foreach family : operator_families
  source_dirs += include_directories(family)
  subdir(family)
endforeach
