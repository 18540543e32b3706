#include "config.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

#include "tfg-error-private.h"
#include "tfg-picture-file-private.h"

#define CHUNK_SIZE (64 << 10)

/* Any thread may use a loader of its own, but TIFF's module keeps its last error in a global. */
static GMutex tiff_lock;

static GMutexLocker *
lock_format (const char *format)
{
  return g_str_equal (format, "tiff") ? g_mutex_locker_new (&tiff_lock) : NULL;
}

static TfgPixels
describe (GdkPixbuf *pixbuf, gconstpointer data, int *orientation)
{
  const char *option = gdk_pixbuf_get_option (pixbuf, "orientation");
  guint64 number;

  if (option != NULL && g_ascii_string_to_unsigned (option, 10, 1, 8, &number, NULL))
    *orientation = (int) number;
  return tfg_pixels_of_rows (data, gdk_pixbuf_get_width (pixbuf), gdk_pixbuf_get_height (pixbuf),
                             gdk_pixbuf_get_rowstride (pixbuf),
                             gdk_pixbuf_get_has_alpha (pixbuf) ? TFG_CHANNELS_RGBA
                                                               : TFG_CHANNELS_RGB);
}

typedef struct
{
  gint64 max_pixels;
  GError *refusal;
} Limit;

/* A loader that is asked for no pixels stops. */
static void
check_size (GdkPixbufLoader *loader, int width, int height, Limit *limit)
{
  if (limit->refusal != NULL ||
      !tfg_picture_check_size (width, height, limit->max_pixels, &limit->refusal))
    gdk_pixbuf_loader_set_size (loader, 0, 0);
}

static void
count_rows (GdkPixbufLoader *loader, int x, int y, int width, int height, gint64 *n_rows)
{
  *n_rows += height;
}

gboolean
tfg_pixbuf_decode (TfgPictureFile *file, const char *format, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = lock_format (format);
  g_autoptr (GError) cause = NULL;
  g_autoptr (GdkPixbufLoader) loader = gdk_pixbuf_loader_new_with_type (format, &cause);
  Limit limit = { file->max_pixels };
  gint64 n_rows = 0;

  if (loader == NULL)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                     _ ("gdk-pixbuf has no loader for the format “%s”: %s"), format,
                     cause->message);

  g_signal_connect (loader, "size-prepared", G_CALLBACK (check_size), &limit);
  g_signal_connect (loader, "area-updated", G_CALLBACK (count_rows), &n_rows);
  for (gsize done = 0; done < file->size && cause == NULL && limit.refusal == NULL;
       done += CHUNK_SIZE)
    if (!g_cancellable_set_error_if_cancelled (file->cancellable, &limit.refusal))
      gdk_pixbuf_loader_write (loader, file->contents + done, MIN (CHUNK_SIZE, file->size - done),
                               &cause);
  /* In PNM's forms of text, the loader takes the last number only if something follows it. */
  if (g_str_equal (format, "pnm") && file->contents[1] <= '3' && cause == NULL &&
      limit.refusal == NULL)
    gdk_pixbuf_loader_write (loader, (const guchar *) "\n", 1, &cause);
  gdk_pixbuf_loader_close (loader, cause == NULL ? &cause : NULL);

  if (limit.refusal != NULL)
    {
      g_propagate_error (error, limit.refusal);
      return FALSE;
    }

  GdkPixbuf *pixbuf = cause == NULL ? gdk_pixbuf_loader_get_pixbuf (loader) : NULL;

  if (pixbuf == NULL)
    return tfg_fail (error,
                     g_error_matches (cause, GDK_PIXBUF_ERROR, GDK_PIXBUF_ERROR_INSUFFICIENT_MEMORY)
                         ? TFG_ERROR_OUT_OF_MEMORY
                         : TFG_ERROR_FORMAT,
                     _ ("the picture cannot be decoded: %s"),
                     cause != NULL ? cause->message : _ ("it has no pixels"));
  if (g_str_equal (format, "pnm") && n_rows < gdk_pixbuf_get_height (pixbuf))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the picture is cut short"));

  file->pixels = describe (pixbuf, gdk_pixbuf_read_pixels (pixbuf), &file->orientation);
  file->pixbuf = g_object_ref (pixbuf);
  return TRUE;
}

GBytes *
tfg_pixbuf_read (GdkPixbuf *pixbuf, TfgPixels *pixels, int *orientation)
{
  GBytes *bytes = gdk_pixbuf_read_pixel_bytes (pixbuf);

  *orientation = 1;
  *pixels = describe (pixbuf, g_bytes_get_data (bytes, NULL), orientation);
  return bytes;
}

gboolean
tfg_is_pixbuf (gconstpointer object)
{
  return GDK_IS_PIXBUF (object);
}

GdkPixbuf *
tfg_pixbuf_wrap (GBytes *bytes, int width, int height, gboolean has_alpha)
{
  return gdk_pixbuf_new_from_bytes (bytes, GDK_COLORSPACE_RGB, has_alpha, 8, width, height,
                                    width * (has_alpha ? 4 : 3));
}

GBytes *
tfg_pixbuf_encode (GdkPixbuf *pixbuf, const char *format, int quality, GError **error)
{
  G_GNUC_UNUSED g_autoptr (GMutexLocker) locker = lock_format (format);
  g_autoptr (GError) cause = NULL;
  g_autofree char *value = g_strdup_printf ("%d", quality);
  char *contents;
  gsize size;

  if (gdk_pixbuf_save_to_buffer (pixbuf, &contents, &size, format, &cause,
                                 g_str_equal (format, "jpeg") ? "quality" : NULL, value, NULL))
    return g_bytes_new_take (contents, size);
  tfg_set_error (error, TFG_ERROR_NOT_SUPPORTED, _ ("the picture cannot be encoded: %s"),
                 cause->message);
  return NULL;
}
