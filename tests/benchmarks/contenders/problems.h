#pragma once

#include "contender.h"

/* The operands of the requests that several contenders answer. */

typedef struct
{
  int m, k, n;
  gboolean transpose_a, transpose_b;
  int a_stride, b_stride;
  float *a, *b, *c;
} Gemm;

static inline Gemm
gemm_read (Request *request)
{
  Gemm gemm = {
    .m = request_get_int (request, "m"),
    .k = request_get_int (request, "k"),
    .n = request_get_int (request, "n"),
    .transpose_a = request_get_int (request, "transpose_a"),
    .transpose_b = request_get_int (request, "transpose_b"),
  };

  gemm.a_stride = gemm.transpose_a ? gemm.m : gemm.k;
  gemm.b_stride = gemm.transpose_b ? gemm.k : gemm.n;
  gemm.a = request_read (request, "a", (gsize) gemm.m * gemm.k);
  gemm.b = request_read (request, "b", (gsize) gemm.k * gemm.n);
  gemm.c = request_allocate (request, (gsize) gemm.m * gemm.n);
  return gemm;
}

/* A square picture or filter for each of @count. */
typedef struct
{
  int count, channels, size;
  gsize n_floats;
  float *values;
} Stack;

typedef struct
{
  Stack x, weight, head;
  float *bias;
  int stride, padding;
  gboolean channels_last, backward;
} Convolution;

static inline Stack
stack_read (Request *request,
            const char *name,
            const char *count,
            const char *channels,
            const char *size)
{
  Stack stack = {
    .count = request_get_int (request, count),
    .channels = request_get_int (request, channels),
    .size = request_get_int (request, size),
  };

  stack.n_floats = (gsize) stack.count * stack.channels * stack.size * stack.size;
  stack.values = request_read (request, name, stack.n_floats);
  return stack;
}

static inline Convolution
convolution_read (Request *request)
{
  return (Convolution){
    .x = stack_read (request, "x", "batch", "inputs", "size"),
    .weight = stack_read (request, "weight", "outputs", "inputs", "kernel"),
    .head = stack_read (request, "head", "batch", "outputs", "output_size"),
    .bias = request_read (request, "bias", request_get_int (request, "outputs")),
    .stride = request_get_int (request, "stride"),
    .padding = request_get_int (request, "padding"),
    .channels_last = request_get_int (request, "channels_last"),
    .backward = request_get_int (request, "backward"),
  };
}
