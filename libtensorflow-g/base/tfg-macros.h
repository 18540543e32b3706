#pragma once

#if !defined(TFG_INSIDE) && !defined(TFG_COMPILATION)
#error "Only <tensorflow-g.h> can be included directly."
#endif

#include <gio/gio.h>

#ifndef __GTK_DOC_IGNORE__
#define TFG_AVAILABLE_IN_ALL __attribute__ ((visibility ("default"))) extern
#endif
