#pragma once

#include "tfg-cpu-kernel-private.h"
#include "tfg-scalar-private.h"

/* Every elementwise kernel is a loop over contiguous elements of fixed dtypes. One driver feeds it
 * block by block, and does the broadcasting, the casts and the split over the workers. An element's
 * result never depends on where in a block it falls. */

#define TFG_MAX_OPERANDS 4

/* @output may be the very memory of an input. */
typedef void (*TfgCpuLoop) (gsize count, gpointer output, const gconstpointer *inputs);

/* The fewest bytes in a row of a TfgCpuRows. */
#define TFG_SHORTEST_ROW 32

/* Rows of two operands, of which just one gives a single element for each row. */
typedef struct
{
  gint64 n_rows;
  gint64 length;
  /* Which operand that is. */
  guint single;
  /* From row to row, in elements. The output's rows follow each other. */
  gint64 strides[2];
} TfgCpuRows;

/* Gives the same results as the TfgCpuLoop that it goes with. */
typedef void (*TfgCpuRowLoop) (TfgCpuRows rows, gpointer output, const gconstpointer *inputs);

typedef struct
{
  /* NULL for a scalar. */
  const TfgTensor *tensor;
  gconstpointer data;
  gint64 size;
  /* Not read if @size is 1. */
  const TfgShape *shape;
  TfgDType dtype;
  /* What the loop takes. */
  TfgDType loop_dtype;
  /* The memory of a scalar. */
  guint64 element;
} TfgCpuOperand;

typedef struct
{
  TfgCpuLoop loop;
  /* Optional, for a loop so cheap that spreading a column out for it would double its time. */
  TfgCpuRowLoop row_loop;
  /* The loop's time for an element, in additions. */
  guint cost;
  const TfgTensor *output;
  /* What the loop gives. */
  TfgDType loop_dtype;
  guint n_operands;
  TfgCpuOperand operands[TFG_MAX_OPERANDS];
} TfgCpuMap;

void tfg_cpu_map_run (const TfgCpuMap *map);

/* Describes a call as the copy of its first input, which is a map without a loop. */
void tfg_cpu_describe_copy (const TfgKernelCall *call);

/* Elements that a loop as cheap as an addition should get at once. */
#define TFG_MAP_GRAIN ((gint64) 32768)
/* Work that is worth sharing at all is cut finer, so that the shares come out even. */
#define TFG_MAP_SLICES_PER_GRAIN 2

/* Converts between any two dtypes, on the calling thread. */
void
tfg_cpu_cast (gpointer to, TfgDType to_dtype, gconstpointer from, TfgDType from_dtype, gsize count);

/* Repeats an element of @size bytes, on the calling thread. */
void tfg_cpu_fill (gpointer to, gconstpointer element, gsize size, gsize count);
