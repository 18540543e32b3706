#include "support.h"

/* The int16 matrix [[1, -2], [300, 4]]. */
static const guint8 matrix[] = { 0, 0, 0x0b, 2, 0,    0,    0, 2,  0, 0,
                                 0, 2, 0,    1, 0xff, 0xfe, 1, 44, 0, 4 };
static const double matrix_values[] = { 1, -2, 300, 4 };

static GByteArray *
make_contents (gboolean compressed)
{
  g_autoptr (GZlibCompressor) gzip = g_zlib_compressor_new (G_ZLIB_COMPRESSOR_FORMAT_GZIP, -1);
  guint8 packed[128];
  gsize used;
  gsize size;

  if (!compressed)
    return g_byte_array_append (g_byte_array_new (), matrix, sizeof matrix);

  g_assert_cmpint (g_converter_convert (G_CONVERTER (gzip), matrix, sizeof matrix, packed,
                                        sizeof packed, G_CONVERTER_INPUT_AT_END, &used, &size,
                                        NULL),
                   ==, G_CONVERTER_FINISHED);
  return g_byte_array_append (g_byte_array_new (), packed, size);
}

static GFile *
make_file (const guint8 *contents, gsize size)
{
  g_autoptr (GFileIOStream) stream = NULL;
  GFile *file = g_file_new_tmp (NULL, &stream, NULL);

  g_assert_true (g_output_stream_write_all (g_io_stream_get_output_stream (G_IO_STREAM (stream)),
                                            contents, size, NULL, NULL, NULL));
  return file;
}

static TfgNDArray *
load (const guint8 *contents, gsize size, GError **error)
{
  g_autoptr (GFile) file = make_file (contents, size);
  TfgNDArray *array = tfg_load_idx (file, NULL, NULL, error);

  g_assert_true (g_file_delete (file, NULL, NULL));
  return array;
}

static void
assert_is_matrix (TfgNDArray *array)
{
  gsize count;
  g_autofree double *values = tfg_ndarray_to_values (array, &count, NULL);

  g_assert_cmpmem (values, count * sizeof (double), matrix_values, sizeof matrix_values);
}

static void
test_every_truncation_is_refused (gconstpointer compressed)
{
  g_autoptr (GByteArray) contents = make_contents (GPOINTER_TO_INT (compressed));
  g_autoptr (TfgNDArray) whole = load (contents->data, contents->len, NULL);

  assert_is_matrix (whole);
  for (gsize size = 0; size < contents->len; size++)
    {
      g_autoptr (GError) error = NULL;

      g_assert_null (load (contents->data, size, &error));
      g_assert_error (error, TFG_ERROR, TFG_ERROR_FORMAT);
    }
}

/* Only gzip has a checksum, so in a plain file only the header is damaged. */
static void
test_no_flipped_bit_gives_wrong_values (gconstpointer compressed)
{
  g_autoptr (GByteArray) contents = make_contents (GPOINTER_TO_INT (compressed));
  gsize n_bytes = compressed != NULL ? contents->len : 12;

  for (gsize bit = 0; bit < 8 * n_bytes; bit++)
    {
      g_autoptr (GError) error = NULL;

      contents->data[bit / 8] ^= 1 << bit % 8;
      g_autoptr (TfgNDArray) array = load (contents->data, contents->len, &error);
      contents->data[bit / 8] ^= 1 << bit % 8;

      if (array != NULL)
        assert_is_matrix (array);
      else
        g_assert_error (error, TFG_ERROR, TFG_ERROR_FORMAT);
    }
}

static void
test_loads_asynchronously (void)
{
  g_autoptr (GFile) file = make_file (matrix, sizeof matrix);
  g_autoptr (GError) error = NULL;
  Async async = { 0 };

  tfg_load_idx_async (file, NULL, NULL, on_async_done, &async);

  g_autoptr (GAsyncResult) result = async_run (&async);
  g_autoptr (TfgNDArray) array = tfg_load_idx_finish (result, &error);

  g_assert_no_error (error);
  assert_is_matrix (array);
  g_assert_true (g_file_delete (file, NULL, NULL));
}

int
main (int argc, char **argv)
{
  g_test_init (&argc, &argv, NULL);
  g_test_add_data_func ("/idx/plain/every-truncation-is-refused", NULL,
                        test_every_truncation_is_refused);
  g_test_add_data_func ("/idx/gzip/every-truncation-is-refused", GINT_TO_POINTER (TRUE),
                        test_every_truncation_is_refused);
  g_test_add_data_func ("/idx/plain/no-flipped-bit-gives-wrong-values", NULL,
                        test_no_flipped_bit_gives_wrong_values);
  g_test_add_data_func ("/idx/gzip/no-flipped-bit-gives-wrong-values", GINT_TO_POINTER (TRUE),
                        test_no_flipped_bit_gives_wrong_values);
  g_test_add_func ("/idx/loads-asynchronously", test_loads_asynchronously);
  return g_test_run ();
}
