#include <cblas.h>

#include "problems.h"

static void
multiply (gpointer data)
{
  const Gemm *gemm = data;

  cblas_sgemm (CblasRowMajor, gemm->transpose_a ? CblasTrans : CblasNoTrans,
               gemm->transpose_b ? CblasTrans : CblasNoTrans, gemm->m, gemm->n, gemm->k, 1, gemm->a,
               gemm->a_stride, gemm->b, gemm->b_stride, 0, gemm->c, gemm->n);
}

static void
run_gemm (Request *request)
{
  Gemm gemm = gemm_read (request);

  request_time (request, multiply, NULL, &gemm);
  request_write (request, "c", gemm.c, (gsize) gemm.m * gemm.n);
}

int
main (void)
{
  return contender_serve ((const Command[]){ { "gemm", run_gemm }, { NULL } });
}
