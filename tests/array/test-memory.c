#include "arrays.h"
#include "tfg-context-private.h"
#include "tfg-launch-private.h"
#include "tfg-ndarray-private.h"

#define SIZE 4096
#define BYTES (SIZE * sizeof (float))

static float
first_float (GBytes *bytes)
{
  return *(const float *) g_bytes_get_data (bytes, NULL);
}

static void
test_bytes_are_shared_until_a_write (void)
{
  const gint64 size = SIZE;
  g_autoptr (GBytes) given = g_bytes_new_take (g_new0 (float, SIZE), BYTES);
  g_autoptr (TfgNDArray) array =
      tfg_ndarray_new_from_bytes (given, &size, 1, TFG_DTYPE_FLOAT32, NULL, NULL);
  g_autoptr (TfgNDArray) one = filled (1, 1);

  g_assert_cmpuint (memory_in_use (), ==, 0);
  add_in_place (array, one);
  g_autoptr (GBytes) taken = tfg_ndarray_to_bytes (array, NULL);
  g_assert_cmpuint (memory_in_use (), ==, BYTES);

  add_in_place (array, one);
  assert_all (array, 2);
  g_assert_cmpfloat (first_float (given), ==, 0);
  g_assert_cmpfloat (first_float (taken), ==, 1);
}

static void
test_a_mapping_aliases_and_pins (void)
{
  TfgNDArray *array = filled (SIZE, 1);
  g_autoptr (TfgNDArray) one = filled (1, 1);
  g_autoptr (GBytes) before = tfg_ndarray_to_bytes (array, NULL);
  g_autoptr (TfgMapping) mapping = tfg_ndarray_map (array, TFG_ACCESS_READ, NULL);
  g_autoptr (GBytes) during = tfg_ndarray_to_bytes (array, NULL);
  const float *memory = tfg_mapping_get_memory (mapping);

  g_assert_cmpuint ((guintptr) memory % 64, ==, 0);
  g_assert_cmpuint (tfg_mapping_get_size (mapping), ==, BYTES);
  add_in_place (array, one);
  wait_all ();
  g_object_unref (array);

  g_assert_cmpfloat (memory[SIZE - 1], ==, 2);
  g_assert_cmpfloat (first_float (before), ==, 1);
  g_assert_cmpfloat (first_float (during), ==, 1);
  tfg_mapping_unmap (mapping);
  g_assert_null (tfg_mapping_get_memory (mapping));
  g_assert_cmpuint (memory_in_use (), ==, 2 * BYTES);
}

static void
test_outputs_get_memory_late_and_reuse_dropped_inputs (void)
{
  g_autoptr (TfgNDArray) start = filled (SIZE, 0);
  TfgCompletion *holder = hold_array (start);
  g_autoptr (TfgNDArray) array = g_object_ref (start);
  TfgDevice *device = tfg_context_get_default ()->device;

  for (guint i = 0; i < 50; i++)
    {
      g_autoptr (TfgNDArray) previous = array;

      array = tfg_ndarray_add_scalar (previous, 1, NULL);
    }
  g_assert_cmpuint (memory_in_use (), ==, BYTES);

  tfg_devices_trim ();
  guint64 n_before = tfg_device_get_memory_use (device).n_backend_allocations;
  let_go (holder);
  assert_all (array, 50);
  assert_all (start, 0);
  g_assert_cmpuint (tfg_device_get_memory_use (device).n_backend_allocations, ==, n_before + 1);
}

static void
test_release_frees_once_others_are_done (void)
{
  g_autoptr (TfgNDArray) array = filled (SIZE, 3);
  g_autoptr (TfgNDArray) view = tfg_ndarray_slice (array, 0, 2, NULL);
  g_autoptr (TfgNDArray) plain = g_object_new (TFG_TYPE_NDARRAY, NULL);
  g_autoptr (GError) error = NULL;

  tfg_ndarray_release (array);
  tfg_ndarray_release (array);
  g_assert_null (tfg_ndarray_exp (array, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_RELEASED);
  g_assert_cmpint (tfg_ndarray_get_size (array), ==, SIZE);
  g_assert_true (tfg_ndarray_is_released (plain));
  g_assert_false (tfg_ndarray_wait (plain, NULL));

  assert_all (view, 3);
  tfg_ndarray_release (view);
  g_assert_cmpuint (memory_in_use (), ==, 0);
}

static void
test_an_impossible_allocation_fails_only_its_array (void)
{
  const gint64 beyond_counting[] = { G_MAXINT64 / 2, 4 };
  g_autoptr (TfgNDArray) huge = filled ((gint64) 1 << 50, 1);
  g_autoptr (TfgNDArray) small = filled (SIZE, 1);
  g_autoptr (GError) late = NULL;
  g_autoptr (GError) early = NULL;

  g_assert_false (tfg_ndarray_wait (huge, &late));
  g_assert_error (late, TFG_ERROR, TFG_ERROR_OUT_OF_MEMORY);
  g_assert_cmpstr (late->message, ==,
                   "full: out of memory: cannot allocate 4.0\302\240PiB on cpu(0)");
  g_assert_false (tfg_ndarray_clear_error (huge, NULL));
  g_assert_null (tfg_ndarray_new (beyond_counting, 2, TFG_DTYPE_UINT8, NULL, &early));
  g_assert_error (early, TFG_ERROR, TFG_ERROR_OUT_OF_MEMORY);
  assert_all (small, 1);
}

static void
test_temp_spaces_are_separate_and_returned (void)
{
  TfgKernelCall first = { .device = tfg_context_get_default ()->device };
  TfgKernelCall second = first;
  guint8 *a = tfg_kernel_call_get_temp (&first, 1000, NULL);
  guint8 *b = tfg_kernel_call_get_temp (&second, 1000, NULL);

  g_assert_true (a + 1000 <= b || b + 1000 <= a);
  g_assert_null (tfg_kernel_call_get_temp (&first, G_MAXSIZE, NULL));
  tfg_kernel_call_free_temp (&first);
  tfg_kernel_call_free_temp (&second);
  g_assert_cmpuint (memory_in_use (), ==, 0);
}

static void
test_contexts_are_distinct (void)
{
  TfgContext *other = tfg_cpu (1, NULL);
  g_autoptr (TfgNDArray) here = filled (SIZE, 2);
  g_autoptr (TfgNDArray) there = tfg_ndarray_copy_to_context (here, other, 5, NULL);
  g_autoptr (GError) error = NULL;

  assert_all (there, 2);
  g_assert_true (tfg_ndarray_get_context (there) == other);
  g_assert_cmpuint (tfg_context_get_memory_in_use (other), ==, BYTES);
  g_assert_null (tfg_ndarray_add (here, there, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_CONTEXT);
}

static void
test_a_mapped_overwrite_mends_a_failed_array (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (TfgNDArray) array = doomed (100);

  g_assert_null (tfg_ndarray_map (array, TFG_ACCESS_UPDATE, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_INDEX);

  g_autoptr (TfgMapping) mapping = tfg_ndarray_map (array, TFG_ACCESS_OVERWRITE, NULL);
  for (int i = 0; i < 100; i++)
    ((float *) tfg_mapping_get_memory (mapping))[i] = 3;
  assert_all (array, 3);
}

static void
test_an_output_keeps_its_value_if_a_later_one_gets_no_memory (void)
{
  g_autoptr (TfgNDArray) array = filled (SIZE, 3);
  g_autoptr (GBytes) loan = tfg_ndarray_to_bytes (array, NULL);
  g_autoptr (GError) error = NULL;
  g_auto (TfgRawArray) huge = { 0 };
  TfgContext *context = tfg_ndarray_get_context (array);

  /* The pool's next block of that size holds other values. */
  g_object_unref (filled (SIZE, 7));
  wait_all ();
  tfg_raw_array_init (&huge, &(TfgArrayType){ TFG_DTYPE_FLOAT32, { 1, { (gint64) 1 << 50 } } },
                      context);
  g_assert_true (tfg_launch_push (&(TfgLaunch){ "pair", context,
                                                .outputs = (TfgRawArray[]){ array->raw, huge },
                                                .n_outputs = 2 },
                                  NULL, NULL));

  g_assert_false (tfg_ndarray_wait (array, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_OUT_OF_MEMORY);
  g_assert_true (tfg_ndarray_clear_error (array, NULL));
  assert_all (array, 3);
}

/* A back end with one block, which it is slow to take back. */
static struct
{
  _Alignas(TFG_ALIGNMENT) char block[2 * TFG_ALIGNMENT];
  atomic_bool is_taken;
  GAsyncQueue *frees;
  GAsyncQueue *refusals;
} scarce;

static gpointer
allocate_scarce (guint device, gsize size)
{
  if (!atomic_exchange (&scarce.is_taken, TRUE))
    return scarce.block;
  g_async_queue_push (scarce.refusals, &scarce);
  return NULL;
}

/* Goes on after one refusal, and gives a second every chance to come. */
static void
free_scarce (guint device, gpointer memory, gsize size)
{
  g_async_queue_push (scarce.frees, &scarce);
  g_async_queue_pop (scarce.refusals);
  g_async_queue_timeout_pop (scarce.refusals, 50000);
  atomic_store (&scarce.is_taken, FALSE);
}

static gpointer
trim_in_thread (gpointer unused)
{
  tfg_devices_trim ();
  return NULL;
}

static void
test_an_allocation_waits_for_a_trim_under_way (void)
{
  static const TfgBackend backend = { TFG_BACKEND_CPU, "scarce", allocate_scarce, free_scarce };
  TfgDevice *device = tfg_device_new (&backend, 0);

  scarce.frees = g_async_queue_new ();
  scarce.refusals = g_async_queue_new ();
  tfg_device_free (device, tfg_device_allocate (device, TFG_ALIGNMENT, NULL), TFG_ALIGNMENT);

  GThread *thread = g_thread_new ("trim", trim_in_thread, NULL);

  g_async_queue_pop (scarce.frees);
  g_assert_nonnull (tfg_device_allocate (device, sizeof scarce.block, NULL));
  g_thread_join (thread);
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);

  g_test_add_func ("/memory/bytes-are-shared-until-a-write", test_bytes_are_shared_until_a_write);
  g_test_add_func ("/memory/a-mapping-aliases-and-pins", test_a_mapping_aliases_and_pins);
  g_test_add_func ("/memory/outputs-get-memory-late-and-reuse-dropped-inputs",
                   test_outputs_get_memory_late_and_reuse_dropped_inputs);
  g_test_add_func ("/memory/release-frees-once-others-are-done",
                   test_release_frees_once_others_are_done);
  g_test_add_func ("/memory/an-impossible-allocation-fails-only-its-array",
                   test_an_impossible_allocation_fails_only_its_array);
  g_test_add_func ("/memory/an-output-keeps-its-value-if-a-later-one-gets-no-memory",
                   test_an_output_keeps_its_value_if_a_later_one_gets_no_memory);
  g_test_add_func ("/memory/temp-spaces-are-separate-and-returned",
                   test_temp_spaces_are_separate_and_returned);
  g_test_add_func ("/memory/a-mapped-overwrite-mends-a-failed-array",
                   test_a_mapped_overwrite_mends_a_failed_array);
  g_test_add_func ("/memory/an-allocation-waits-for-a-trim-under-way",
                   test_an_allocation_waits_for_a_trim_under_way);
  g_test_add_func ("/memory/contexts-are-distinct", test_contexts_are_distinct);
  return g_test_run ();
}
