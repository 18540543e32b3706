if get_option('gtk_doc')
  subdir('reference')
endif
if get_option('tests')
  subdir('examples')
endif
