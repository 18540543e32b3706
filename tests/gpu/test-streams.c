#include "devices.h"

#include <sys/wait.h>
#include <unistd.h>

#include "tfg-accelerator-private.h"
#include "tfg-context-private.h"
#include "tfg-device-memory-private.h"
#include "tfg-ndarray-private.h"

/* Holds one kind of work back on the stand-in, to show what goes on without it and what does not.
 */

#define SIZE 2000

/* So many polls run whatever can run, all but certainly. */
#define N_POLLS 100

static gboolean
can_hold (void)
{
  if (g_strcmp0 (g_getenv ("TFG_ENGINE_TYPE"), "naive") != 0)
    return need_stand_in ();
  g_test_skip ("the naive engine waits for the device in every push");
  return FALSE;
}

static void
release_after_polls (void)
{
  long start = STAND_IN (count_calls) ("cudaEventQuery");

  ASSERT_EVENTUALLY (STAND_IN (count_calls) ("cudaEventQuery") >= start + N_POLLS);
  STAND_IN (hold) (0, STAND_IN_NOTHING);
  STAND_IN (hold) (1, STAND_IN_NOTHING);
}

static TfgNDArray *
settled (float value, TfgContext *context)
{
  TfgNDArray *array = upload (SIZE, value, context);

  g_assert_true (tfg_ndarray_wait (array, NULL));
  return array;
}

/* Each of these needs one wait for an event, and returns an array of threes. */

static TfgNDArray *
compute_after_upload (void)
{
  STAND_IN (hold) (0, STAND_IN_COPIES);
  g_autoptr (TfgNDArray) x = upload (SIZE, 1, gpu (0));

  return tfg_ndarray_multiply_scalar (x, 3, NULL);
}

static TfgNDArray *
copy_after_compute (TfgContext *destination)
{
  g_autoptr (TfgNDArray) x = settled (1, gpu (0));

  STAND_IN (hold) (0, STAND_IN_KERNELS);
  g_autoptr (TfgNDArray) y = tfg_ndarray_multiply_scalar (x, 3, NULL);

  return copy_to (y, destination);
}

static TfgNDArray *
download_after_compute (void)
{
  return copy_after_compute (tfg_cpu (0, NULL));
}

static TfgNDArray *
peer_copy_after_compute (void)
{
  return copy_after_compute (gpu (1));
}

static TfgNDArray *
overwrite_after_download (void)
{
  g_autoptr (TfgNDArray) x = settled (3, gpu (0));

  STAND_IN (hold) (0, STAND_IN_COPIES);
  TfgNDArray *result = copy_to (x, tfg_cpu (0, NULL));

  add_in_place (x, x);
  return result;
}

static TfgNDArray *
upload_after_read (void)
{
  g_autoptr (TfgNDArray) x = settled (1, gpu (0));
  g_autoptr (TfgNDArray) other = settled (7, NULL);

  STAND_IN (hold) (0, STAND_IN_KERNELS);
  TfgNDArray *result = tfg_ndarray_multiply_scalar (x, 3, NULL);

  g_assert_true (tfg_ndarray_copy_into (other, x, 0, NULL));
  return result;
}

static gboolean
comes_out_right (TfgNDArray *(*scenario) (void) )
{
  /* Fresh memory holds garbage, where a block of the pool might hold the right answer. */
  g_assert_true (tfg_engine_wait_all (ENGINE, NULL));
  tfg_devices_trim ();

  long n_waits = STAND_IN (count_calls) ("cudaStreamWaitEvent");
  g_autoptr (TfgNDArray) result = scenario ();

  g_assert_cmpint (STAND_IN (count_calls) ("cudaStreamWaitEvent"), ==, n_waits + 1);
  release_after_polls ();
  return holds_only (result, 3, NULL);
}

static void
test_event_orders (gconstpointer scenario)
{
  if (!can_hold ())
    return;

  g_assert_true (comes_out_right (scenario));
  STAND_IN (drop_wait) (0);
  g_assert_false (comes_out_right (scenario));
}

/* Each of these reads an array that nothing has written, and returns an array of zeros. */

static TfgNDArray *
unwritten (gint64 size, TfgContext *context)
{
  return tfg_ndarray_new (&size, 1, TFG_DTYPE_FLOAT32, context, NULL);
}

static TfgNDArray *
compute_from_unwritten (void)
{
  g_autoptr (TfgNDArray) x = unwritten (SIZE, gpu (0));

  return tfg_ndarray_multiply_scalar (x, 3, NULL);
}

/* The kernel finds no memory, and the download finds memory that is not zero yet. */
static TfgNDArray *
download_beside_first_reader (void)
{
  g_autoptr (TfgNDArray) x = unwritten (SIZE, gpu (0));
  g_autoptr (TfgNDArray) y = tfg_ndarray_multiply_scalar (x, 3, NULL);

  return copy_to (x, tfg_cpu (0, NULL));
}

/* Here the result is twos, unless the zeros come after the copy. */
static TfgNDArray *
copy_into_part (TfgContext *from)
{
  g_autoptr (TfgNDArray) source = settled (2, from);
  g_autoptr (TfgNDArray) whole = unwritten (2 * SIZE, from == NULL ? gpu (0) : gpu (1));
  TfgNDArray *part = tfg_ndarray_slice (whole, 0, SIZE, NULL);

  g_assert_true (tfg_ndarray_copy_into (source, part, 0, NULL));
  return part;
}

static TfgNDArray *
upload_into_unwritten (void)
{
  return copy_into_part (NULL);
}

static TfgNDArray *
peer_copy_into_unwritten (void)
{
  return copy_into_part (gpu (0));
}

typedef struct
{
  TfgNDArray *(*run) (void);
  float value;
  /* Which of its waits for an event it depends on. */
  int wait;
} Zeroing;

static gboolean
comes_out_right_with_late_zeros (const Zeroing *scenario)
{
  g_assert_true (tfg_engine_wait_all (ENGINE, NULL));
  tfg_devices_trim ();
  STAND_IN (hold) (0, STAND_IN_FILLS);
  STAND_IN (hold) (1, STAND_IN_FILLS);

  long n_blockings = STAND_IN (count_calls) ("cudaStreamSynchronize");
  g_autoptr (TfgNDArray) result = scenario->run ();

  /* Without its wait the work ends, and the polls with it. */
  for (long start = STAND_IN (count_calls) ("cudaEventQuery");
       STAND_IN (count_calls) ("cudaEventQuery") < start + N_POLLS &&
       !tfg_ndarray_wait_timed (result, TFG_ACCESS_READ, 200, NULL);)
    ;
  g_assert_cmpint (STAND_IN (count_calls) ("cudaStreamSynchronize"), ==, n_blockings);

  STAND_IN (hold) (0, STAND_IN_NOTHING);
  STAND_IN (hold) (1, STAND_IN_NOTHING);
  for (guint i = 0; i < 2; i++)
    tfg_device_get_backend (gpu (0)->device)->accelerator->drain (i);
  return holds_only (result, scenario->value, NULL);
}

static void
test_zeros_are_ordered_by_an_event (gconstpointer data)
{
  const Zeroing *scenario = data;

  if (!can_hold ())
    return;

  g_assert_true (comes_out_right_with_late_zeros (scenario));
  STAND_IN (drop_wait) (scenario->wait);
  g_assert_false (comes_out_right_with_late_zeros (scenario));
}

/* Without its wait, the download is like the stream of another library. */
static void
test_memory_is_lent_with_its_zeros (void)
{
  if (!can_hold ())
    return;

  g_autoptr (TfgNDArray) x = unwritten (SIZE, gpu (0));

  g_assert_true (tfg_engine_wait_all (ENGINE, NULL));
  tfg_devices_trim ();
  STAND_IN (hold) (0, STAND_IN_FILLS);
  STAND_IN (drop_wait) (TFG_STREAM_DOWNLOAD);

  g_autoptr (GBytes) memory = tfg_device_memory_lend (&x->raw, NULL);

  g_assert_nonnull (memory);
  g_assert_true (holds_only (x, 0, NULL));
  STAND_IN (hold) (0, STAND_IN_NOTHING);
}

static void
test_kernels_are_launched_ahead_of_the_device (void)
{
  if (!can_hold ())
    return;

  g_autoptr (TfgNDArray) one = settled (1, gpu (0));
  g_autoptr (TfgNDArray) sum = settled (0, gpu (0));
  g_autoptr (GError) error = NULL;
  long n_launches = STAND_IN (count_calls) ("cudaLaunchKernelEx");

  /* The uploaded bytes are freed by tasks of their own. */
  g_assert_true (tfg_engine_wait_all (ENGINE, NULL));
  STAND_IN (hold) (0, STAND_IN_KERNELS);
  for (int i = 0; i < 50; i++)
    add_in_place (sum, one);

  g_assert_cmpint (STAND_IN (count_calls) ("cudaLaunchKernelEx"), ==, n_launches + 50);
  g_assert_cmpuint (tfg_context_get_pending_tasks (gpu (0)), ==, 50);
  g_assert_false (tfg_ndarray_wait_timed (sum, TFG_ACCESS_READ, 1000, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_TIMED_OUT);

  STAND_IN (hold) (0, STAND_IN_NOTHING);
  g_assert_true (holds_only (sum, 50, NULL));
}

static void
test_a_busy_device_holds_up_nothing_else (void)
{
  if (!can_hold ())
    return;

  g_auto (Setting) workers = set_for_now ("workers", 1);
  g_autoptr (TfgNDArray) x = settled (1, gpu (0));

  STAND_IN (hold) (0, STAND_IN_KERNELS);
  g_autoptr (TfgNDArray) held = tfg_ndarray_multiply_scalar (x, 3, NULL);
  g_autoptr (TfgNDArray) follower = copy_to (held, tfg_cpu (0, NULL));

  /* Large enough to need the only worker. */
  g_autoptr (TfgNDArray) there = upload (100 * SIZE, 2, gpu (0));
  g_autoptr (TfgNDArray) on_cpu = upload (100 * SIZE, 2, NULL);
  g_autoptr (TfgNDArray) doubled = tfg_ndarray_add (on_cpu, on_cpu, NULL);
  g_autoptr (TfgNDArray) other = settled (5, gpu (1));
  g_autoptr (TfgNDArray) squared = tfg_ndarray_multiply (other, other, NULL);

  g_assert_true (tfg_ndarray_wait (there, NULL));
  g_assert_true (holds_only (doubled, 4, NULL));
  g_assert_true (holds_only (squared, 25, NULL));
  g_assert_false (tfg_ndarray_wait_timed (held, TFG_ACCESS_READ, 0, NULL));

  STAND_IN (hold) (0, STAND_IN_NOTHING);
  g_assert_true (holds_only (follower, 3, NULL));
}

static void
test_kernels_overlap_copies (void)
{
  if (!can_hold ())
    return;

  g_autoptr (TfgNDArray) x = settled (1, gpu (0));

  STAND_IN (hold) (0, STAND_IN_COPIES);
  g_autoptr (TfgNDArray) arriving = upload (SIZE, 2, gpu (0));
  g_autoptr (TfgNDArray) leaving = copy_to (x, tfg_cpu (0, NULL));
  g_autoptr (TfgNDArray) y = tfg_ndarray_multiply_scalar (x, 3, NULL);

  g_assert_true (tfg_ndarray_wait (y, NULL));
  g_assert_false (tfg_ndarray_wait_timed (arriving, TFG_ACCESS_READ, 0, NULL));
  g_assert_false (tfg_ndarray_wait_timed (leaving, TFG_ACCESS_READ, 0, NULL));

  STAND_IN (hold) (0, STAND_IN_NOTHING);
  g_assert_true (holds_only (arriving, 2, NULL) && holds_only (leaving, 1, NULL));
}

static void
test_memory_is_reused_in_stream_order (void)
{
  if (!can_hold ())
    return;

  g_assert_true (tfg_engine_wait_all (ENGINE, NULL));
  tfg_devices_trim ();

  g_autoptr (TfgNDArray) x = settled (0, gpu (0));
  long n_blocks = STAND_IN (count_calls) ("cudaMalloc");

  STAND_IN (hold) (0, STAND_IN_KERNELS);
  for (int i = 0; i < 20; i++)
    {
      g_autoptr (TfgNDArray) previous = x;

      x = tfg_ndarray_add_scalar (previous, 1, NULL);
    }
  g_assert_cmpint (STAND_IN (count_calls) ("cudaMalloc"), ==, n_blocks + 1);

  /* The free block is one that the kernels have yet to use, so an upload must leave it alone. */
  g_autoptr (TfgNDArray) arrived = settled (7, gpu (0));

  STAND_IN (hold) (0, STAND_IN_NOTHING);
  g_assert_true (holds_only (x, 20, NULL) && holds_only (arrived, 7, NULL));
}

static void
test_the_pool_is_trimmed_before_memory_runs_out (void)
{
  if (!need_stand_in ())
    return;

  gint64 small = 256 << 10, large = 384 << 10;
  g_autoptr (GError) error = NULL;

  g_assert_true (tfg_engine_wait_all (ENGINE, NULL));
  tfg_devices_trim ();
  STAND_IN (set_capacity) (0, 2 << 20);

  g_object_unref (tfg_full (&small, 1, 1, TFG_DTYPE_FLOAT32, gpu (0), NULL));
  g_assert_true (tfg_engine_wait_all (ENGINE, NULL));
  g_assert_cmpuint (tfg_context_get_memory_pooled (gpu (0)), ==, 1 << 20);

  g_autoptr (TfgNDArray) fits = tfg_full (&large, 1, 2, TFG_DTYPE_FLOAT32, gpu (0), NULL);
  g_assert_true (tfg_ndarray_wait (fits, NULL));
  g_autoptr (TfgNDArray) excess = tfg_ndarray_add (fits, fits, NULL);

  g_assert_false (tfg_ndarray_wait (excess, &error));
  g_assert_error (error, TFG_ERROR, TFG_ERROR_OUT_OF_MEMORY);
  g_assert_nonnull (strstr (error->message, "gpu(0)"));
  g_assert_true (holds_only (fits, 2, NULL));
  STAND_IN (set_capacity) (0, 1 << 30);
}

static void
fill_pool (TfgDevice *device, gsize size)
{
  tfg_device_free (device, tfg_device_allocate (device, size, NULL), size);
}

/* Too little to be trimmed for being idle. */
#define POOLED (512 << 10)

static void
test_the_pools_are_trimmed_for_the_driver (void)
{
  if (!need_stand_in ())
    return;

  const TfgAccelerator *accelerator = tfg_device_get_backend (gpu (0)->device)->accelerator;
  g_autoptr (TfgNDArray) x = settled (1, gpu (0));
  /* Events last as long as the process. */
  static gpointer event;

  g_assert_true (tfg_engine_wait_all (ENGINE, NULL));
  tfg_devices_trim ();
  STAND_IN (set_capacity) (0, POOLED + POOLED / 2);
  STAND_IN (set_capacity) (2, POOLED + POOLED / 2);
  STAND_IN (need_room) (POOLED);

  fill_pool (gpu (0)->device, POOLED);
  g_autoptr (TfgNDArray) y = tfg_ndarray_multiply_scalar (x, 3, NULL);
  g_assert_true (holds_only (y, 3, NULL));

  fill_pool (gpu (0)->device, POOLED);
  g_assert_true (accelerator->record (0, TFG_STREAM_COMPUTE, &event, FALSE, NULL));

  STAND_IN (need_room) (0);
  fill_pool (gpu (0)->staging, POOLED);
  g_autoptr (TfgNDArray) staged = upload (POOLED / 6, 2, gpu (0));
  g_assert_true (tfg_ndarray_wait (staged, NULL));

  STAND_IN (set_capacity) (0, 1 << 30);
  STAND_IN (set_capacity) (2, 1 << 30);
}

static void
test_a_full_device_leaves_the_other_alone (void)
{
  if (!need_stand_in ())
    return;

  g_assert_true (tfg_engine_wait_all (ENGINE, NULL));
  tfg_devices_trim ();
  STAND_IN (set_capacity) (0, POOLED);
  fill_pool (gpu (0)->device, POOLED);
  fill_pool (gpu (1)->device, POOLED);

  fill_pool (gpu (0)->device, POOLED / 2);
  g_assert_cmpuint (tfg_context_get_memory_pooled (gpu (0)), ==, POOLED / 2);
  g_assert_cmpuint (tfg_context_get_memory_pooled (gpu (1)), ==, POOLED);
  STAND_IN (set_capacity) (0, 1 << 30);
}

static void
test_a_forked_child_is_refused (void)
{
  if (!need_gpus ())
    return;

  g_autoptr (TfgNDArray) x = settled (1, gpu (0));
  int status;

  g_assert_true (tfg_shutdown (NULL));
  if (fork () == 0)
    {
      g_autoptr (GError) error = NULL;
      g_autoptr (TfgNDArray) y = tfg_ndarray_add (x, x, NULL);

      _exit (tfg_ndarray_wait (y, &error) || strstr (error->message, "forked") == NULL);
    }

  g_assert_cmpint (wait (&status), >, 0);
  g_assert_cmpint (status, ==, 0);
  g_assert_true (holds_only (x, 1, NULL));
}

static void
test_the_host_faults_on_device_memory (void)
{
  if (!need_stand_in ())
    return;

  if (g_test_subprocess ())
    {
      volatile float *memory = tfg_device_allocate (gpu (0)->device, 64, NULL);

      g_assert_true (signal (SIGSEGV, _exit) != SIG_ERR);
      g_print ("allocated");
      *memory = 1;
      return;
    }

  g_test_trap_subprocess (NULL, 0, G_TEST_SUBPROCESS_DEFAULT);
  g_test_trap_assert_failed ();
  g_test_trap_assert_stdout ("*allocated");
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  devices_init ();

#define ADD_ORDER(path, scenario)                                                                  \
  g_test_add_data_func ("/streams/one-event-wait-orders/" path, scenario, test_event_orders)

  ADD_ORDER ("compute-after-upload", compute_after_upload);
  ADD_ORDER ("download-after-compute", download_after_compute);
  ADD_ORDER ("peer-copy-after-compute", peer_copy_after_compute);
  ADD_ORDER ("overwrite-after-download", overwrite_after_download);
  ADD_ORDER ("upload-after-read", upload_after_read);

#define ADD_ZEROING(path, ...)                                                                     \
  g_test_add_data_func ("/streams/zeros-are-ordered-by-an-event/" path, &(Zeroing){ __VA_ARGS__ }, \
                        test_zeros_are_ordered_by_an_event)

  ADD_ZEROING ("compute", compute_from_unwritten, 0, TFG_STREAM_COMPUTE);
  ADD_ZEROING ("download", download_beside_first_reader, 0, TFG_STREAM_DOWNLOAD);
  ADD_ZEROING ("upload", upload_into_unwritten, 2, TFG_STREAM_UPLOAD);
  ADD_ZEROING ("peer-copy", peer_copy_into_unwritten, 2, TFG_N_STREAMS);
  g_test_add_func ("/streams/memory-is-lent-with-its-zeros", test_memory_is_lent_with_its_zeros);
  g_test_add_func ("/streams/kernels-are-launched-ahead-of-the-device",
                   test_kernels_are_launched_ahead_of_the_device);
  g_test_add_func ("/streams/a-busy-device-holds-up-nothing-else",
                   test_a_busy_device_holds_up_nothing_else);
  g_test_add_func ("/streams/kernels-overlap-copies", test_kernels_overlap_copies);
  g_test_add_func ("/streams/memory-is-reused-in-stream-order",
                   test_memory_is_reused_in_stream_order);
  g_test_add_func ("/streams/the-pool-is-trimmed-before-memory-runs-out",
                   test_the_pool_is_trimmed_before_memory_runs_out);
  g_test_add_func ("/streams/the-pools-are-trimmed-for-the-driver",
                   test_the_pools_are_trimmed_for_the_driver);
  g_test_add_func ("/streams/a-full-device-leaves-the-other-alone",
                   test_a_full_device_leaves_the_other_alone);
  g_test_add_func ("/streams/a-forked-child-is-refused", test_a_forked_child_is_refused);
  g_test_add_func ("/stand-in/the-host-faults-on-device-memory",
                   test_the_host_faults_on_device_memory);
  return g_test_run ();
}
