#include "config.h"

#include <dnnl.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tfg-cpu-onednn-private.h"
#include "tfg-list-private.h"

/* The arguments of the main operation. */
enum
{
  SOURCE,
  WEIGHT,
  TARGET,
  SCRATCH,
  BIAS,
  MAX_ARGUMENTS,
};

/* One of oneDNN's primitives, and the arrays that it takes. */
typedef struct
{
  dnnl_primitive_t handle;
  int n_arguments;
  int arguments[MAX_ARGUMENTS];
  /* These belong to the handle. */
  const void *descriptors[MAX_ARGUMENTS];
  atomic_bool has_run;
} Operation;

struct _TfgPrimitive
{
  TfgPrimitiveKey key;
  /* Without a handle, the entry remembers that oneDNN has nothing fast. */
  Operation main;
  Operation reorder;
  TfgLink link;
};

/* Guards all that follows. It is also held while oneDNN makes or frees anything, and across a fork,
 * so that a child never inherits one of oneDNN's own locks in use. */
static GMutex lock;
static dnnl_engine_t engine;
static GHashTable *cache;
/* The least recently used comes first. */
static TfgLink order = TFG_LIST_INIT (order);
static TfgPrimitiveCounts counts;

#if DNNL_CPU_THREADING_RUNTIME == DNNL_RUNTIME_OMP
/* Declared here because omp.h comes with one compiler or another, not with the runtime. */
int omp_get_max_threads (void);
void omp_set_num_threads (int n_threads);

/* The count belongs to the calling thread. It matters when a primitive is made and when it runs. */
static int
swap_thread_count (int n_threads)
{
  int previous = omp_get_max_threads ();

  omp_set_num_threads (n_threads);
  return previous;
}
#else
static int
swap_thread_count (int n_threads)
{
  return 1;
}
#endif

/* A handle in version 3, and a struct in version 2. */
typedef dnnl_memory_desc_t Descriptor;

#if DNNL_VERSION_MAJOR >= 3

#define USE(descriptor) (descriptor)
#define BY_STEPS dnnl_memory_desc_create_with_strides
#define BY_TAG dnnl_memory_desc_create_with_tag
#define CLEAR(descriptor) dnnl_memory_desc_destroy (descriptor)

/* Version 3 describes and creates in one call; version 2 has a struct between the two. */
#define CREATE_MATMUL(result, attributes, ...)                                                     \
  dnnl_matmul_primitive_desc_create (result, engine, __VA_ARGS__, attributes)
#define CREATE_FORWARD(result, attributes, ...)                                                    \
  dnnl_convolution_forward_primitive_desc_create (result, engine, __VA_ARGS__, attributes)
#define CREATE_BACKWARD(direction, result, attributes, hint, ...)                                  \
  dnnl_convolution_backward_##direction##_primitive_desc_create (result, engine, __VA_ARGS__,      \
                                                                 hint, attributes)

#else

#define USE(descriptor) (&(descriptor))
#define BY_STEPS dnnl_memory_desc_init_by_strides
#define BY_TAG dnnl_memory_desc_init_by_tag
#define CLEAR(descriptor) ((void) 0)

#define CREATE(Type, initialize, result, attributes, hint, ...)                                    \
  ({                                                                                               \
    Type operation;                                                                                \
    if (initialize (&operation, __VA_ARGS__) == dnnl_success)                                      \
      dnnl_primitive_desc_create (result, &operation, attributes, engine, hint);                   \
  })
#define CREATE_MATMUL(result, attributes, ...)                                                     \
  CREATE (dnnl_matmul_desc_t, dnnl_matmul_desc_init, result, attributes, NULL, __VA_ARGS__)
#define CREATE_FORWARD(result, attributes, ...)                                                    \
  CREATE (dnnl_convolution_desc_t, dnnl_dilated_convolution_forward_desc_init, result, attributes, \
          NULL, __VA_ARGS__)
#define CREATE_BACKWARD(direction, result, attributes, hint, ...)                                  \
  CREATE (dnnl_convolution_desc_t, dnnl_dilated_convolution_backward_##direction##_desc_init,      \
          result, attributes, hint, __VA_ARGS__)

#endif

typedef struct
{
  Descriptor source;
  Descriptor weight;
  /* The weight in whichever order oneDNN likes. */
  Descriptor any_weight;
  Descriptor target;
  Descriptor bias;
} Descriptors;

static gboolean
describe_array (Descriptor *descriptor, const TfgPrimitiveArray *array, gboolean any_order)
{
  dnnl_dims_t dims = { 0 }, steps = { 0 };

  memcpy (dims, array->dims, sizeof array->dims);
  memcpy (steps, array->steps, sizeof array->steps);
  return (any_order
              ? BY_TAG (descriptor, (int) array->ndim, dims, dnnl_f32, dnnl_format_tag_any)
              : BY_STEPS (descriptor, (int) array->ndim, dims, dnnl_f32, steps)) == dnnl_success;
}

static dnnl_primitive_desc_t
describe_convolution (const TfgPrimitiveKey *key,
                      const Descriptors *arrays,
                      const_dnnl_primitive_attr_t attributes)
{
  dnnl_dims_t stride = { 0 }, gaps = { 0 }, before = { 0 }, after = { 0 };
  dnnl_primitive_desc_t forward = NULL, backward = NULL;

  for (int i = 0; i < key->source.ndim - 2; i++)
    {
      stride[i] = key->stride[i];
      gaps[i] = key->dilation[i] - 1;
      before[i] = key->padding[i];
      after[i] = key->padding_after[i];
    }

  CREATE_FORWARD (&forward, attributes, dnnl_forward_training, dnnl_convolution_direct,
                  USE (arrays->source), USE (arrays->any_weight),
                  key->has_bias ? USE (arrays->bias) : NULL, USE (arrays->target), stride, gaps,
                  before, after);
  if (forward == NULL || key->kind == TFG_PRIMITIVE_FORWARD)
    return forward;

  if (key->kind == TFG_PRIMITIVE_BACKWARD_DATA)
    CREATE_BACKWARD (data, &backward, attributes, forward, dnnl_convolution_direct,
                     USE (arrays->source), USE (arrays->any_weight), USE (arrays->target), stride,
                     gaps, before, after);
  else
    CREATE_BACKWARD (weights, &backward, attributes, forward, dnnl_convolution_direct,
                     USE (arrays->source), USE (arrays->any_weight), NULL, USE (arrays->target),
                     stride, gaps, before, after);
  dnnl_primitive_desc_destroy (forward);
  return backward;
}

/* Takes over @description, which may be NULL, and returns the handle's own. */
static const_dnnl_primitive_desc_t
make_operation (Operation *operation,
                dnnl_primitive_desc_t description,
                const int *arguments,
                int n_arguments)
{
  const_dnnl_primitive_desc_t own = NULL;

  if (description == NULL)
    return NULL;
  if (dnnl_primitive_create (&operation->handle, description) == dnnl_success)
    dnnl_primitive_get_primitive_desc (operation->handle, &own);
  dnnl_primitive_desc_destroy (description);

  operation->n_arguments = n_arguments;
  for (int i = 0; own != NULL && i < n_arguments; i++)
    {
      operation->arguments[i] = arguments[i];
      operation->descriptors[i] =
          dnnl_primitive_desc_query_md (own, dnnl_query_exec_arg_md, arguments[i]);
    }
  return own;
}

static gboolean
make_reorder (TfgPrimitive *self, const Descriptors *arrays)
{
  static const int arguments[] = { DNNL_ARG_FROM, DNNL_ARG_TO };
  const void *plain = USE (arrays->weight);
  const void *packed = self->main.descriptors[WEIGHT];
  gboolean unpacks = self->key.kind == TFG_PRIMITIVE_BACKWARD_WEIGHTS;
  dnnl_primitive_desc_t description = NULL;

  dnnl_reorder_primitive_desc_create (&description, unpacks ? packed : plain, engine,
                                      unpacks ? plain : packed, engine, NULL);
  return make_operation (&self->reorder, description, arguments, G_N_ELEMENTS (arguments)) != NULL;
}

static gboolean
make_operations (TfgPrimitive *self, const Descriptors *arrays, dnnl_primitive_attr_t attributes)
{
  static const int arguments[][MAX_ARGUMENTS] = {
    [TFG_PRIMITIVE_MATMUL] = { DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD },
    [TFG_PRIMITIVE_FORWARD] = { DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST, DNNL_ARG_SCRATCHPAD,
                                DNNL_ARG_BIAS },
    [TFG_PRIMITIVE_BACKWARD_DATA] = { DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST,
                                      DNNL_ARG_SCRATCHPAD },
    [TFG_PRIMITIVE_BACKWARD_WEIGHTS] = { DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST,
                                         DNNL_ARG_SCRATCHPAD },
  };
  gboolean is_matmul = self->key.kind == TFG_PRIMITIVE_MATMUL;
  dnnl_primitive_desc_t description = NULL;
  const char *implementation;

  /* oneDNN's own scratch space belongs to the thread that made the primitive. */
  dnnl_primitive_attr_set_scratchpad_mode (attributes, dnnl_scratchpad_mode_user);
  if (is_matmul)
    CREATE_MATMUL (&description, attributes, USE (arrays->source), USE (arrays->weight), NULL,
                   USE (arrays->target));
  else
    description = describe_convolution (&self->key, arrays, attributes);

  const_dnnl_primitive_desc_t own = make_operation (
      &self->main, description, arguments[self->key.kind], self->key.has_bias ? BIAS + 1 : BIAS);

  return own != NULL &&
         dnnl_primitive_desc_query (own, dnnl_query_impl_info_str, 0, (void *) &implementation) ==
             dnnl_success &&
         strstr (implementation, "ref") == NULL && (is_matmul || make_reorder (self, arrays));
}

static void
clear_primitive (gpointer data)
{
  TfgPrimitive *self = data;

  g_clear_pointer (&self->main.handle, dnnl_primitive_destroy);
  g_clear_pointer (&self->reorder.handle, dnnl_primitive_destroy);
}

static TfgPrimitive *
make_primitive (const TfgPrimitiveKey *key)
{
  TfgPrimitive *self = g_rc_box_new0 (TfgPrimitive);
  int n_threads = swap_thread_count (1);
  dnnl_primitive_attr_t attributes = NULL;
  Descriptors arrays = { 0 };

  self->key = *key;
  tfg_list_init (&self->link);
  if (!describe_array (&arrays.source, &key->source, FALSE) ||
      !describe_array (&arrays.weight, &key->weight, FALSE) ||
      !describe_array (&arrays.any_weight, &key->weight, TRUE) ||
      !describe_array (&arrays.target, &key->target, FALSE) ||
      !describe_array (&arrays.bias, &(TfgPrimitiveArray){ 1, { key->target.dims[1] }, { 1 } },
                       FALSE) ||
      dnnl_primitive_attr_create (&attributes) != dnnl_success ||
      !make_operations (self, &arrays, attributes))
    clear_primitive (self);

  dnnl_primitive_attr_destroy (attributes);
  CLEAR (arrays.source);
  CLEAR (arrays.weight);
  CLEAR (arrays.any_weight);
  CLEAR (arrays.target);
  CLEAR (arrays.bias);
  swap_thread_count (n_threads);
  counts.n_made += self->main.handle != NULL;
  counts.n_declined += self->main.handle == NULL;
  return self;
}

static guint
hash_key (gconstpointer key)
{
  const gint64 *words = key;
  guint64 hash = 0;

  for (gsize i = 0; i < sizeof (TfgPrimitiveKey) / sizeof *words; i++)
    hash = hash * 31 + (guint64) words[i];
  return (guint) hash;
}

static gboolean
compare_keys (gconstpointer a, gconstpointer b)
{
  return memcmp (a, b, sizeof (TfgPrimitiveKey)) == 0;
}

static void
take_lock (void)
{
  g_mutex_lock (&lock);
}

static void
drop_lock (void)
{
  g_mutex_unlock (&lock);
}

__attribute__ ((constructor)) static void
guard_forks (void)
{
  pthread_atfork (take_lock, drop_lock, drop_lock);
}

static void
evict_oldest (void)
{
  TfgPrimitive *oldest = TFG_CONTAINER_OF (order.next, TfgPrimitive, link);

  tfg_list_remove (&oldest->link);
  g_hash_table_remove (cache, &oldest->key);
  g_rc_box_release_full (oldest, clear_primitive);
}

TfgPrimitive *
tfg_primitive_get (const TfgPrimitiveKey *key)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = g_mutex_locker_new (&lock);

  if (cache == NULL)
    {
      if (dnnl_engine_create (&engine, dnnl_cpu, 0) != dnnl_success)
        return NULL;
      cache = g_hash_table_new (hash_key, compare_keys);
    }

  TfgPrimitive *self = g_hash_table_lookup (cache, key);

  if (self == NULL)
    {
      if (g_hash_table_size (cache) == TFG_PRIMITIVE_CACHE_LIMIT)
        evict_oldest ();
      self = make_primitive (key);
      g_hash_table_insert (cache, &self->key, self);
      counts.n_cached = g_hash_table_size (cache);
    }

  tfg_list_remove (&self->link);
  tfg_list_append (&order, &self->link);
  return self->main.handle != NULL ? g_rc_box_acquire (self) : NULL;
}

void
tfg_primitive_unref (TfgPrimitive *primitive)
{
  if (primitive == NULL)
    return;
  take_lock ();
  g_rc_box_release_full (primitive, clear_primitive);
  drop_lock ();
}

TfgPrimitiveCounts
tfg_primitive_get_counts (void)
{
  take_lock ();
  TfgPrimitiveCounts result = counts;
  drop_lock ();
  return result;
}

static gint64
count_floats (const void *descriptor)
{
  return (gint64) ((dnnl_memory_desc_get_size (descriptor) + sizeof (float) - 1) / sizeof (float));
}

gint64
tfg_primitive_get_scratch_size (const TfgPrimitive *primitive)
{
  return count_floats (primitive->main.descriptors[SCRATCH]);
}

gint64
tfg_primitive_get_packed_size (const TfgPrimitive *primitive)
{
  return count_floats (primitive->main.descriptors[WEIGHT]);
}

gboolean
tfg_primitive_packs_alike (const TfgPrimitive *a, const TfgPrimitive *b)
{
  return dnnl_memory_desc_equal (a->main.descriptors[WEIGHT], b->main.descriptors[WEIGHT]);
}

static gboolean
execute (const Operation *operation, const float *const *data)
{
  dnnl_exec_arg_t arguments[G_N_ELEMENTS (operation->arguments)] = { { 0 } };
  dnnl_stream_t stream = NULL;
  gboolean success = dnnl_stream_create (&stream, engine, dnnl_stream_in_order) == dnnl_success;

  for (int i = 0; success && i < operation->n_arguments; i++)
    {
      arguments[i].arg = operation->arguments[i];
      success = dnnl_memory_create (&arguments[i].memory, operation->descriptors[i], engine,
                                    (void *) data[i]) == dnnl_success;
    }

  success = success &&
            dnnl_primitive_execute (operation->handle, stream, operation->n_arguments, arguments) ==
                dnnl_success &&
            dnnl_stream_wait (stream) == dnnl_success;

  for (int i = 0; i < operation->n_arguments; i++)
    g_clear_pointer (&arguments[i].memory, dnnl_memory_destroy);
  g_clear_pointer (&stream, dnnl_stream_destroy);
  return success;
}

static gboolean
run_operation (Operation *operation, const float *const *data)
{
  int n_threads = swap_thread_count (1);
  /* A first run may still generate code, under a lock of oneDNN's. */
  gboolean is_first = !operation->has_run;

  if (is_first)
    take_lock ();

  gboolean success = execute (operation, data);

  if (is_first)
    {
      operation->has_run = TRUE;
      drop_lock ();
    }
  swap_thread_count (n_threads);
  return success;
}

gboolean
tfg_primitive_reorder (TfgPrimitive *primitive, const float *from, float *to)
{
  return run_operation (&primitive->reorder, (const float *[MAX_ARGUMENTS]){ from, to });
}

gboolean
tfg_primitive_run (TfgPrimitive *primitive,
                   const float *source,
                   const float *weight,
                   const float *target,
                   const float *bias,
                   float *scratch)
{
  return run_operation (&primitive->main,
                        (const float *[]){ source, weight, target, scratch, bias });
}
