#include "config.h"

#include "tfg-cpu-lanes-private.h"

/* Twelve sums, with three vectors of a and one of b, fill 16 registers. */
#define ROWS 3
#define COLUMNS 4

typedef Floats Sums[ROWS][COLUMNS];

/* With @mask, only its lanes count. */
SPECIALIZED void
add_products (Sums sums,
              const float *const a[ROWS],
              const float *b,
              gint64 b_step,
              gint64 k,
              int columns,
              const Mask *mask)
{
  Floats left[ROWS];

  UNROLLED
  for (int i = 0; i < ROWS; i++)
    left[i] = mask != NULL ? keep_where (*mask, load (a[i] + k)) : load (a[i] + k);
  UNROLLED
  for (int j = 0; j < columns; j++)
    {
      Floats right = load (b + j * b_step + k);

      UNROLLED
      for (int i = 0; i < ROWS; i++)
        sums[i][j] += left[i] * (mask != NULL ? keep_where (*mask, right) : right);
    }
}

SPECIALIZED Four
fold (Floats value)
{
  Four sum = { value[0], value[1], value[2], value[3] };

  UNROLLED
  for (int i = 4; i < LANES; i += 4)
    sum += (Four){ value[i], value[i + 1], value[i + 2], value[i + 3] };
  return sum;
}

SPECIALIZED Four
add_halves (Four x, Four y)
{
  return __builtin_shufflevector (x, y, 0, 1, 4, 5) + __builtin_shufflevector (x, y, 2, 3, 6, 7);
}

/* Sums each vector across its lanes, all in the same order. */
SPECIALIZED Four
sum_across (const Floats sums[COLUMNS], int columns)
{
  Four low = add_halves (fold (sums[0]), fold (sums[1]));
  Four high = columns > 2 ? add_halves (fold (sums[2]), fold (sums[3])) : low;

  return __builtin_shufflevector (low, high, 0, 2, 4, 6) +
         __builtin_shufflevector (low, high, 1, 3, 5, 7);
}

SPECIALIZED void
multiply_columns (const TfgBlock *block,
                  const float *const a[ROWS],
                  gint64 row,
                  gint64 column,
                  int columns)
{
  const float *b = block->b + column * block->b_step;
  float *c = block->c + row * block->c_step + column;
  gint64 depth = block->depth;
  gint64 k = 0;
  Sums sums;

  UNROLLED
  for (int i = 0; i < ROWS * COLUMNS; i++)
    sums[i / COLUMNS][i % COLUMNS] = (Floats){ 0 };
  for (; k + LANES <= depth; k += LANES)
    add_products (sums, a, b, block->b_step, k, columns, NULL);
  if (k < depth)
    {
      /* The last vector overlaps the one before. */
      Mask is_new = number_lanes () >= (gint32) (k + LANES - depth);

      add_products (sums, a, b, block->b_step, depth - LANES, columns, &is_new);
    }

  UNROLLED
  for (int i = 0; i < ROWS; i++, c += block->c_step)
    {
      Four totals = sum_across (sums[i], columns);

      UNROLLED
      for (int j = 0; j < columns; j++)
        c[j] = block->accumulate ? c[j] + totals[j] : totals[j];
      if (row + i + 1 == block->rows)
        break;
    }
}

void
TFG_LEVEL_NAME (tfg_narrow_multiply) (const TfgBlock *block)
{
  const TfgBlock own = *block;

  for (gint64 row = 0; row < own.rows; row += ROWS)
    {
      const float *a[ROWS];
      gint64 column = 0;

      /* Missing rows repeat the last, and are not stored. */
      UNROLLED
      for (int i = 0; i < ROWS; i++)
        a[i] = own.a + MIN (row + i, own.rows - 1) * own.a_row_step;

      for (; column + COLUMNS <= own.columns; column += COLUMNS)
        multiply_columns (&own, a, row, column, COLUMNS);
      if (own.columns - column == 3)
        multiply_columns (&own, a, row, column, 3);
      else if (own.columns - column == 2)
        multiply_columns (&own, a, row, column, 2);
      else if (own.columns - column == 1)
        multiply_columns (&own, a, row, column, 1);
    }
}
