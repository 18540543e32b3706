#include "tfg-cpu-level-private.h"
#include "tfg-cpu-random-private.h"

/* From the file kat_vectors of the Random123 distribution. */
static void
test_known_answers (void)
{
  static const struct
  {
    guint32 counter[4];
    guint32 key[2];
    guint32 words[4];
  } answers[] = {
    { { 0, 0, 0, 0 }, { 0, 0 }, { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 } },
    { { 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff },
      { 0xffffffff, 0xffffffff },
      { 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd } },
    { { 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344 },
      { 0xa4093822, 0x299f31d0 },
      { 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (answers); i++)
    {
      const guint32 *counter = answers[i].counter, *key = answers[i].key;
      TfgRandomStream stream = { .key = (guint64) key[1] << 32 | key[0],
                                 .index = (guint64) counter[3] << 32 | counter[2] };
      TfgPhiloxBlock block = tfg_philox (stream, (guint64) counter[1] << 32 | counter[0]);

      g_assert_cmpmem (block.words, sizeof block.words, answers[i].words, sizeof answers[i].words);
    }
}

static void
check_words (guint64 first, gsize count)
{
  TfgRandomStream stream = { .key = 0xfedcba9876543210, .index = 0x89abcdef01234567 };
  g_autofree guint32 *words = g_new0 (guint32, count + 1);

  tfg_cpu_random_words (stream, first, count, words);
  for (gsize i = 0; i < count; i++)
    g_assert_cmphex (words[i], ==, tfg_philox (stream, (first + i) / 4).words[(first + i) % 4]);
  g_assert_cmphex (words[count], ==, 0);
}

static void
test_levels_agree (void)
{
  /* The block number carries into its upper half just after this word. */
  guint64 near_carry = (G_GUINT64_CONSTANT (1) << 34) - 22;

  for (TfgCpuLevel level = 0; level < TFG_N_CPU_LEVELS; level++)
    {
      tfg_cpu_level_set (level);
      for (gsize count = 0; count < 150; count++)
        {
          check_words (count % 5, count);
          check_words (near_carry, count);
        }
    }
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_func ("/philox/gives-the-published-answers", test_known_answers);
  g_test_add_func ("/philox/gives-the-same-words-at-every-level-and-offset", test_levels_agree);
  return g_test_run ();
}
