#pragma once

/* Pools hide freed memory from AddressSanitizer unless they tell it. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define TFG_POISON(memory, size) ASAN_POISON_MEMORY_REGION (memory, size)
#define TFG_UNPOISON(memory, size) ASAN_UNPOISON_MEMORY_REGION (memory, size)
#else
#define TFG_POISON(memory, size) ((void) 0)
#define TFG_UNPOISON(memory, size) ((void) 0)
#endif
