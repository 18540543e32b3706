import('i18n').gettext(gettext_domain, preset: 'glib')
