#pragma once

/* Part of tfg-cpu-vector-private.h: exp for float32, within 1.5 units in the last place. Inline, it
 * keeps its constants in registers, and unlike the maths library it stays fast on the huge
 * arguments of a masked softmax. The polynomial is a minimax fit. */

typedef guint32 TfgVectorBits __attribute__ ((vector_size (TFG_VECTOR_SIZE)));

/* Adding this rounds to a whole number, which ends up in the lowest bits, biased as an exponent is.
 */
#define TFG_EXPONENT_SHIFTER (0x1.8p23f + 127)

/* In pairs, because the length of the chain of operations is what limits the speed. */
TFG_VECTOR_INLINE TfgVectorF32
tfg_vector_quintic (TfgVectorF32 x, const float terms[6])
{
  TfgVectorF32 square = x * x;

  return ((terms[5] * x + terms[4]) * square + (terms[3] * x + terms[2])) * square +
         (terms[1] * x + terms[0]);
}

TFG_VECTOR_INLINE TfgVectorF32
tfg_vector_raise_two (TfgVectorF32 shifted)
{
  return (TfgVectorF32) ((TfgVectorBits) shifted << 23);
}

/* Splits exp (@x) into the result, which is near 1, and a power of two. */
TFG_VECTOR_INLINE TfgVectorF32
tfg_vector_split_exp (TfgVectorF32 x, TfgVectorF32 *shifted)
{
  static const float terms[] = {
    1, 4.999999404e-01f, 1.666652113e-01f, 4.166839272e-02f, 8.368741721e-03f, 1.381451730e-03f
  };
  /* Short enough for its multiples to be exact. */
  const float rough_ln2 = 0x1.62e4p-1f;

  *shifted = x * (float) M_LOG2E + TFG_EXPONENT_SHIFTER;

  TfgVectorF32 whole = *shifted - TFG_EXPONENT_SHIFTER;
  TfgVectorF32 rest = x - whole * rough_ln2 - whole * (float) (M_LN2 - rough_ln2);
  return tfg_vector_quintic (rest, terms) * rest + 1;
}

/* Both ways give the same bits, so a lane does not depend on its neighbours. */
TFG_VECTOR_INLINE TfgVectorF32
tfg_vector_inline_exp (TfgVectorF32 x)
{
  TfgVectorF32 shifted, factor;

  if (G_LIKELY (tfg_vector_get_bits (tfg_vector_fabs_f32 (x) > 87) == 0))
    {
      factor = tfg_vector_split_exp (x, &shifted);
      return factor * tfg_vector_raise_two (shifted);
    }

  /* A result of 0 is not left to underflow, which some processors take long over. */
  TfgMaskF32 vanishes = x < -104;
  TfgVectorF32 bounded = tfg_vector_smaller_f32 (tfg_vector_splat_f32 (89), x);
  /* Scaling in two steps reaches the denormal numbers and infinity. */
  TfgVectorF32 step =
      tfg_vector_select_f32 (x < 0, tfg_vector_splat_f32 (-32), tfg_vector_splat_f32 (32));

  factor = tfg_vector_split_exp ((TfgVectorF32) (~vanishes & (TfgMaskF32) bounded), &shifted);
  factor *= tfg_vector_raise_two (shifted - step);
  factor *= tfg_vector_raise_two (step + TFG_EXPONENT_SHIFTER);
  return (TfgVectorF32) (~vanishes & (TfgMaskF32) factor);
}
