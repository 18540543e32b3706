#include "config.h"

#include "tfg-bundle-private.h"
#include "tfg-error-private.h"
#include "tfg-mxnet-node-private.h"
#include "tfg-sparse.h"

/* MXNet's list of arrays: the magic, eight unused bytes, the counted records, the counted names.
 *
 * A record is its version's magic, the storage type (from version 2), the shape of the stored
 * values (if sparse), the shape, a context, the dtype, each index array's dtype and shape, the
 * values, and each index array. Version 0 has no magic, and extents of four bytes. */
#define LIST_MAGIC 0x112
#define MAGIC_V1 0xf993fac8
#define MAGIC_V2 0xf993fac9
/* Written under NumPy's rules for shapes, and read only under them. */
#define MAGIC_V3 0xf993faca
#define CPU_DEVICE_TYPE 1
#define MAX_INDEX_ARRAYS 2

/* MXNet's number for a storage type is also how many index arrays it has: the row ids, or indptr
 * and the columns. */
enum
{
  DENSE,
  ROW_SPARSE,
  CSR,
};

typedef struct
{
  gsize position;
  gint32 storage;
  TfgShape shape;
  TfgPayload values;
  TfgPayload indices[MAX_INDEX_ARRAYS];
} Record;

/* A rank of -1, for unknown, is let through. */
static gboolean
read_shape (TfgCursor *cursor, gsize extent_size, TfgShape *shape, GError **error)
{
  gsize position = cursor->position;

  if (!tfg_cursor_read_int32 (cursor, &shape->ndim, error) ||
      (shape->ndim != -1 && !tfg_payload_check_ndim (cursor, position, shape->ndim, error)))
    return FALSE;
  for (int i = 0; i < shape->ndim; i++)
    if (!tfg_cursor_read_uint (cursor, extent_size, (guint64 *) &shape->dims[i], error))
      return FALSE;
  return TRUE;
}

static gboolean
check_shape (const TfgCursor *cursor, gsize position, const TfgShape *shape, GError **error)
{
  return tfg_payload_check_ndim (cursor, position, shape->ndim, error) &&
         tfg_payload_check_type (cursor, position, &(TfgArrayType){ .shape = *shape }, error);
}

static gboolean
read_stored_shape (TfgCursor *cursor, TfgShape *shape, GError **error)
{
  gsize position = cursor->position;

  return read_shape (cursor, sizeof (gint64), shape, error) &&
         check_shape (cursor, position, shape, error);
}

static gboolean
read_dtype (TfgCursor *cursor, TfgDType *dtype, GError **error)
{
  gint32 number;

  if (!tfg_cursor_read_int32 (cursor, &number, error))
    return FALSE;
  if ((guint32) number >= G_N_ELEMENTS (tfg_mxnet_dtypes))
    return tfg_cursor_fail (cursor, cursor->position - sizeof number, error,
                            _ ("%d is not the number of a dtype"), number);
  *dtype = tfg_mxnet_dtypes[number];
  return TRUE;
}

/* Whether the record is that of a handle without an array, and ends after this shape. */
static gboolean
is_placeholder (guint64 magic, const TfgShape *shape)
{
  for (int i = 0; magic == MAGIC_V3 && i < shape->ndim; i++)
    if (shape->dims[i] == -1)
      return TRUE;
  return shape->ndim == -1 || (shape->ndim == 0 && magic != MAGIC_V3);
}

static gboolean
read_contents (TfgCursor *cursor, Record *record, GError **error)
{
  guint64 context;

  if (!tfg_cursor_read_uint (cursor, sizeof context, &context, error) ||
      !read_dtype (cursor, &record->values.type.dtype, error))
    return FALSE;
  for (int i = 0; i < record->storage; i++)
    if (!read_dtype (cursor, &record->indices[i].type.dtype, error) ||
        !read_stored_shape (cursor, &record->indices[i].type.shape, error))
      return FALSE;

  if (!tfg_payload_locate (&record->values, cursor, error))
    return FALSE;
  for (int i = 0; i < record->storage; i++)
    if (!tfg_payload_locate (&record->indices[i], cursor, error))
      return FALSE;
  return TRUE;
}

static gboolean
read_record (TfgCursor *cursor, Record *record, GError **error)
{
  guint64 magic;

  *record = (Record){ cursor->position };
  if (!tfg_cursor_read_uint (cursor, sizeof (guint32), &magic, error))
    return FALSE;

  if (magic > MAGIC_V3 && magic >> 8 == MAGIC_V3 >> 8)
    return tfg_cursor_fail (cursor, record->position, error,
                            _ ("params version %u is not supported"),
                            (guint) (magic - MAGIC_V1) + 1);

  gboolean is_v0 = magic < MAGIC_V1 || magic > MAGIC_V3;
  if (is_v0)
    cursor->position = record->position;
  else if (magic != MAGIC_V1 && !tfg_cursor_read_int32 (cursor, &record->storage, error))
    return FALSE;

  gint32 storage = record->storage;
  if (storage == ROW_SPARSE || storage == CSR)
    {
      if (!read_stored_shape (cursor, &record->values.type.shape, error))
        return FALSE;
    }
  else if (storage != DENSE && storage != -1)
    return tfg_cursor_fail (cursor, record->position + sizeof (guint32), error,
                            _ ("%d is not the number of a storage type"), storage);

  gsize position = cursor->position;
  if (!read_shape (cursor, is_v0 ? sizeof (guint32) : sizeof (gint64), &record->shape, error))
    return FALSE;
  if (is_placeholder (magic, &record->shape))
    {
      *record = (Record){ record->position, .values.type.shape.ndim = 1 };
      return TRUE;
    }

  record->storage = MAX (storage, DENSE);
  if (record->storage == DENSE)
    record->values.type.shape = record->shape;
  return check_shape (cursor, position, &record->shape, error) &&
         read_contents (cursor, record, error);
}

static gboolean
read_count (TfgCursor *cursor, guint64 *count, GError **error)
{
  return tfg_cursor_read_uint (cursor, sizeof *count, count, error) &&
         tfg_bundle_check_count (cursor, cursor->position - sizeof *count, *count, error);
}

static gboolean
read_names (TfgCursor *cursor, guint n_records, GPtrArray *names, GError **error)
{
  guint64 count;

  if (!read_count (cursor, &count, error))
    return FALSE;
  if (count != 0 && count != n_records)
    return tfg_cursor_fail (cursor, cursor->position - sizeof count, error,
                            _ ("the number of names is %u, but that of arrays is %u"),
                            (guint) count, n_records);

  while (names->len < count)
    {
      guint64 length;

      if (!tfg_cursor_read_uint (cursor, sizeof length, &length, error) ||
          !tfg_cursor_skip (cursor, length, error))
        return FALSE;

      const char *name = (const char *) cursor->data + cursor->position - length;
      if (!g_utf8_validate_len (name, length, NULL))
        return tfg_cursor_fail (cursor, cursor->position - length, error,
                                _ ("an array's name is not UTF-8"));
      g_ptr_array_add (names, g_strndup (name, length));
    }
  return TRUE;
}

static TfgNDArray *
assemble (const Record *record, TfgNDArray *values, TfgNDArray *const *indices, GError **error)
{
  const TfgShape *shape = &record->shape;

  if (record->storage == ROW_SPARSE)
    return tfg_ndarray_new_row_sparse (values, indices[0], shape->dims, shape->ndim, error);

  /* MXNet leaves indptr out until something is stored. */
  if (tfg_ndarray_get_size (indices[0]) == 0 && tfg_ndarray_get_size (values) == 0)
    return tfg_ndarray_new_sparse (TFG_STORAGE_TYPE_CSR, shape->dims, shape->ndim,
                                   tfg_ndarray_get_dtype (values), tfg_ndarray_get_context (values),
                                   error);
  return tfg_ndarray_new_csr (values, indices[1], indices[0], shape->dims, shape->ndim, error);
}

static TfgNDArray *
load_record (const TfgCursor *cursor, const Record *record, TfgContext *context, GError **error)
{
  g_autoptr (TfgNDArray) values = tfg_payload_load (&record->values, cursor, context, error);

  if (values == NULL || record->storage == DENSE)
    return g_steal_pointer (&values);

  g_autoptr (GPtrArray) indices = g_ptr_array_new_with_free_func (g_object_unref);
  for (int i = 0; i < record->storage; i++)
    {
      TfgNDArray *part = tfg_payload_load (&record->indices[i], cursor, context, error);

      if (part == NULL)
        return NULL;
      g_ptr_array_add (indices, part);
    }

  g_autoptr (GError) cause = NULL;
  TfgNDArray *array = assemble (record, values, (TfgNDArray **) indices->pdata, &cause);
  if (array == NULL)
    tfg_cursor_set_error (cursor, record->position, error, "%s", cause->message);
  return array;
}

gboolean
tfg_params_detect (const TfgCursor *cursor)
{
  TfgCursor start = *cursor;
  guint64 magic;

  return tfg_cursor_read_uint (&start, sizeof magic, &magic, NULL) && magic == LIST_MAGIC;
}

gboolean
tfg_params_read (TfgCursor *cursor, TfgContext *context, TfgBundle *bundle, GError **error)
{
  g_autoptr (GPtrArray) names = g_ptr_array_new_with_free_func (g_free);
  guint64 unused;
  guint64 count;
  Record record;

  cursor->position = sizeof (guint64);
  if (!tfg_cursor_read_uint (cursor, sizeof unused, &unused, error) ||
      !read_count (cursor, &count, error))
    return FALSE;

  /* The first pass checks the whole file, before anything is copied. */
  TfgCursor second_pass = *cursor;
  for (guint i = 0; i < count; i++)
    if (!read_record (cursor, &record, error))
      return FALSE;

  gsize names_position = cursor->position;
  if (!read_names (cursor, count, names, error) || !tfg_cursor_expect_end (cursor, error))
    return FALSE;

  for (guint i = 0; i < count; i++)
    if (!read_record (&second_pass, &record, error) ||
        !tfg_bundle_add_loaded (bundle, names->len > 0 ? names->pdata[i] : NULL,
                                load_record (cursor, &record, context, error), cursor,
                                names_position, error))
      return FALSE;
  return TRUE;
}

static gboolean
write_shape (TfgNDArray *array, TfgWriter *writer, GError **error)
{
  gsize ndim;
  const gint64 *dims = tfg_ndarray_get_shape (array, &ndim);
  gboolean success = tfg_write_uint (writer, sizeof (gint32), ndim, error);

  for (gsize i = 0; success && i < ndim; i++)
    success = tfg_write_uint (writer, sizeof (gint64), dims[i], error);
  return success;
}

static gboolean
write_dtype (TfgNDArray *array, TfgWriter *writer, GError **error)
{
  guint number = 0;

  while (tfg_mxnet_dtypes[number] != tfg_ndarray_get_dtype (array))
    number++;
  return tfg_write_uint (writer, sizeof (gint32), number, error);
}

static gboolean
add_part (GPtrArray *parts, TfgNDArray *part)
{
  if (part != NULL)
    g_ptr_array_add (parts, part);
  return part != NULL;
}

/* The values, then the index arrays. */
static gboolean
split (TfgNDArray *array, GPtrArray *parts, GError **error)
{
  TfgStorageType storage_type = tfg_ndarray_get_storage_type (array);

  if (storage_type != TFG_STORAGE_TYPE_DENSE)
    return add_part (parts, tfg_ndarray_get_sparse_data (array, error)) &&
           (storage_type != TFG_STORAGE_TYPE_CSR ||
            add_part (parts, tfg_ndarray_get_sparse_indptr (array, error))) &&
           add_part (parts, tfg_ndarray_get_sparse_indices (array, error));
  return add_part (parts, g_object_ref (array));
}

static gboolean
write_record (TfgNDArray *array, guint32 dense_magic, TfgWriter *writer, GError **error)
{
  g_autoptr (GPtrArray) parts = g_ptr_array_new_with_free_func (g_object_unref);

  if (!split (array, parts, error))
    return FALSE;

  guint storage = parts->len - 1;
  gboolean success =
      tfg_write_uint (writer, sizeof (guint32), storage == DENSE ? dense_magic : MAGIC_V2, error) &&
      tfg_write_uint (writer, sizeof (gint32), storage, error) &&
      (storage == DENSE || write_shape (parts->pdata[0], writer, error)) &&
      write_shape (array, writer, error) &&
      tfg_write_uint (writer, sizeof (guint64), CPU_DEVICE_TYPE, error) &&
      write_dtype (array, writer, error);

  for (guint i = 1; success && i < parts->len; i++)
    success = write_dtype (parts->pdata[i], writer, error) &&
              write_shape (parts->pdata[i], writer, error);
  for (guint i = 0; success && i < parts->len; i++)
    success = tfg_payload_write (parts->pdata[i], writer, error);
  return success;
}

/* Only version 3 has 0-d arrays, and MXNet reads no file that mixes it with version 2. */
static guint32
choose_magic (TfgBundle *bundle)
{
  for (guint i = 0; i < bundle->arrays->len; i++)
    if (tfg_ndarray_get_ndim (bundle->arrays->pdata[i]) == 0)
      return MAGIC_V3;
  return MAGIC_V2;
}

gboolean
tfg_params_write (TfgBundle *bundle, TfgWriter *writer, GError **error)
{
  guint32 magic = choose_magic (bundle);
  gboolean success = tfg_write_uint (writer, sizeof (guint64), LIST_MAGIC, error) &&
                     tfg_write_uint (writer, sizeof (guint64), 0, error) &&
                     tfg_write_uint (writer, sizeof (guint64), bundle->arrays->len, error);

  for (guint i = 0; success && i < bundle->arrays->len; i++)
    success = write_record (bundle->arrays->pdata[i], magic, writer, error);

  success = success && tfg_write_uint (writer, sizeof (guint64), bundle->names->len, error);
  for (guint i = 0; success && i < bundle->names->len; i++)
    {
      const char *name = bundle->names->pdata[i];

      success = tfg_write_uint (writer, sizeof (guint64), strlen (name), error) &&
                tfg_writer_write (writer, name, strlen (name), error);
    }
  return success;
}
