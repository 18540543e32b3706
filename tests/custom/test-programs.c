#include "function-op.h"

/* Seeded random programs of array operations, with views, in-place writes, failures, custom
 * operators and reads, at several bulk sizes.
 * Each thread runs its own beside a plain C model; all of them read one shared array. */

#define N_THREADS 6
#define N_ARRAYS 5
#define N_STEPS 400

typedef struct
{
  TfgNDArray *array;
  guint32 *model;
  gboolean failed;
} Slot;

typedef struct
{
  GRand *random;
  gint64 size;
  guint bulk_size;
  Slot *shared;
  Slot slots[N_ARRAYS];
} Program;

static void
slot_init (Slot *slot, gint64 size, guint32 value)
{
  *slot = (Slot){ tfg_full (&size, 1, value, TFG_DTYPE_UINT32, NULL, NULL), g_new (guint32, size) };
  for (gint64 i = 0; i < size; i++)
    slot->model[i] = value;
}

static void
slot_clear (Slot *slot)
{
  g_object_unref (slot->array);
  g_free (slot->model);
}

static Slot *
pick (Program *program, gboolean may_be_shared)
{
  int index = g_rand_int_range (program->random, 0, N_ARRAYS + may_be_shared);

  return index < N_ARRAYS ? &program->slots[index] : program->shared;
}

static void
check (Program *program, Slot *slot)
{
  g_autoptr (GBytes) bytes = tfg_ndarray_to_bytes (slot->array, NULL);

  g_assert_cmpint (bytes == NULL, ==, slot->failed);
  if (bytes != NULL)
    g_assert_cmpmem (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes), slot->model,
                     program->size * sizeof (guint32));
}

/* target = a * 3 - b, as a new array. */
static void
replace (Program *program, Slot *target, Slot *a, Slot *b)
{
  g_autoptr (TfgNDArray) tripled = tfg_ndarray_multiply_scalar (a->array, 3, NULL);
  g_autoptr (TfgNDArray) previous = target->array;

  target->array = tfg_ndarray_subtract (tripled, b->array, NULL);
  target->failed = a->failed || b->failed;
  for (gint64 i = 0; i < program->size; i++)
    target->model[i] = a->model[i] * 3 - b->model[i];
}

/* target[to:to + length] += source[from:from + length], which may overlap. */
static void
add_range (Program *program, Slot *target, Slot *source)
{
  int length = g_rand_int_range (program->random, 1, (int) program->size + 1);
  int to = g_rand_int_range (program->random, 0, (int) program->size - length + 1);
  int from = g_rand_int_range (program->random, 0, (int) program->size - length + 1);
  g_autoptr (TfgNDArray) written = tfg_ndarray_slice (target->array, to, to + length, NULL);
  g_autoptr (TfgNDArray) read = tfg_ndarray_slice (source->array, from, from + length, NULL);
  g_autofree guint32 *terms = g_memdup2 (source->model + from, length * sizeof (guint32));

  add_in_place (written, read);
  target->failed |= source->failed;
  for (int i = 0; i < length; i++)
    target->model[to + i] += terms[i];
}

static void
overwrite (Program *program, Slot *target, Slot *source)
{
  g_assert_true (tfg_ndarray_copy_into (source->array, target->array,
                                        g_rand_int_range (program->random, -2, 3), NULL));
  target->failed = source->failed;
  memmove (target->model, source->model, program->size * sizeof (guint32));
}

static void
copy_by_custom_operator (Program *program, Slot *target, Slot *source)
{
  g_autoptr (TfgCustomOp) op = function_op_new (copy_forward, NULL, NULL, NULL);
  g_autoptr (TfgNDArray) previous = target->array;

  target->array = apply (op, source->array);
  target->failed = source->failed;
  memmove (target->model, source->model, program->size * sizeof (guint32));
}

static void
spoil (Program *program, Slot *target)
{
  g_autoptr (TfgNDArray) bad = doomed (program->size);

  g_assert_true (tfg_ndarray_copy_into (bad, target->array, 0, NULL));
  target->failed = TRUE;
}

static gpointer
run_program (gpointer data)
{
  Program *program = data;

  tfg_set_bulk_size (program->bulk_size);

  for (guint i = 0; i < N_ARRAYS; i++)
    slot_init (&program->slots[i], program->size, i + 1);

  for (guint step = 0; step < N_STEPS; step++)
    {
      int choice = g_rand_int_range (program->random, 0, 100);
      Slot *target = pick (program, FALSE);
      Slot *a = pick (program, TRUE);
      Slot *b = pick (program, TRUE);

      if (choice < 25)
        replace (program, target, a, b);
      else if (choice < 65)
        add_range (program, target, a);
      else if (choice < 85)
        overwrite (program, target, a->failed ? program->shared : a);
      else if (choice < 86)
        spoil (program, target);
      else if (choice < 89)
        copy_by_custom_operator (program, target, a);
      else
        check (program, a);
    }

  for (guint i = 0; i < N_ARRAYS; i++)
    {
      check (program, &program->slots[i]);
      slot_clear (&program->slots[i]);
    }
  return NULL;
}

static void
test_programs_match_a_sequential_model (gconstpointer size)
{
  g_auto (Setting) workers = set_for_now ("workers", 3);
  static const guint bulk_sizes[N_THREADS] = { 0, 0, 2, 7, 40, 1000 };
  Program programs[N_THREADS];
  GThread *threads[N_THREADS];
  Slot shared;

  slot_init (&shared, GPOINTER_TO_INT (size), 7);
  for (guint i = 0; i < N_THREADS; i++)
    {
      programs[i] = (Program){ g_rand_new_with_seed (g_test_rand_int ()), GPOINTER_TO_INT (size),
                               bulk_sizes[i], &shared };
      threads[i] = g_thread_new ("program", run_program, &programs[i]);
    }
  for (guint i = 0; i < N_THREADS; i++)
    {
      g_thread_join (threads[i]);
      g_rand_free (programs[i].random);
    }
  slot_clear (&shared);

  while (!tfg_engine_wait_all (ENGINE, NULL))
    ;
  g_assert_cmpuint (memory_in_use (), ==, 0);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_data_func ("/programs/match-a-sequential-model/inside-the-push", GINT_TO_POINTER (12),
                        test_programs_match_a_sequential_model);
  g_test_add_data_func ("/programs/match-a-sequential-model/mixed", GINT_TO_POINTER (5000),
                        test_programs_match_a_sequential_model);
  g_test_add_data_func ("/programs/match-a-sequential-model/in-slices", GINT_TO_POINTER (70000),
                        test_programs_match_a_sequential_model);
  return g_test_run ();
}
