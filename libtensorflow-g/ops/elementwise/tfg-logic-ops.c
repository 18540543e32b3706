#include "config.h"

#include "tfg-elementwise-rules-private.h"

TFG_DEFINE_BINARY_OP (equal, BOOL, N_ ("Whether a equals b."), .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (not_equal, BOOL, N_ ("Whether a differs from b."), .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (less, BOOL, N_ ("Whether a is less than b."), .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (less_equal, BOOL, N_ ("Whether a is at most b."), .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (greater, BOOL, N_ ("Whether a is greater than b."), .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (greater_equal,
                      BOOL,
                      N_ ("Whether a is at least b."),
                      .flags = TFG_OP_CONSTANT);

TFG_DEFINE_BINARY_OP (logical_and,
                      BOOL,
                      N_ ("Whether both a and b are non-zero."),
                      .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (logical_or,
                      BOOL,
                      N_ ("Whether a, b or both are non-zero."),
                      .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (logical_xor,
                      BOOL,
                      N_ ("Whether exactly one of a and b is non-zero."),
                      .flags = TFG_OP_CONSTANT);

TFG_DEFINE_BINARY_OP (bitwise_and,
                      BITS,
                      N_ ("The bits that are set in both a and b."),
                      .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (bitwise_or,
                      BITS,
                      N_ ("The bits that are set in a, b or both."),
                      .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (bitwise_xor,
                      BITS,
                      N_ ("The bits that are set in exactly one of a and b."),
                      .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (
    left_shift,
    SHIFT,
    N_ ("Shifts a left by b bits. A count that is negative or too large shifts every bit out."),
    .flags = TFG_OP_CONSTANT);
TFG_DEFINE_BINARY_OP (right_shift,
                      SHIFT,
                      N_ ("Shifts a right by b bits, keeping its sign. A count that is negative or "
                          "too large shifts every bit out."),
                      .flags = TFG_OP_CONSTANT);
