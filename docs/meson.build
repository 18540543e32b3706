if get_option('gtk_doc')
  subdir('reference')
endif
