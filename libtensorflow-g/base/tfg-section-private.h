#pragma once

/* Tables that the linker assembles, so that a definition enters itself and no central list has to
 * be kept in step. A table is an ELF section of pointers. */

#if __has_attribute(retain)
#define TFG_RETAIN retain,
#else
#define TFG_RETAIN
#endif

#define TFG_SECTION_ENTRY(table, Type, object)                                                     \
  static const Type *const object##_entry __attribute__ ((used, TFG_RETAIN section (#table))) =    \
      &(object)

/* Declares TABLE_begin and TABLE_end. */
#define TFG_DECLARE_SECTION(table, Type)                                                           \
  extern const Type *const table##_begin[] __asm__("__start_" #table)                              \
      __attribute__ ((weak, visibility ("hidden")));                                               \
  extern const Type *const table##_end[] __asm__("__stop_" #table)                                 \
      __attribute__ ((weak, visibility ("hidden")))
