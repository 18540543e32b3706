#include "config.h"

#include "tfg-context-private.h"
#include "tfg-error-private.h"
#include "tfg-picture-file-private.h"

#define EXIF_ORIENTATION 0x0112
#define TIFF_SAMPLES_PER_PIXEL 0x0115
#define EXIF_SHORT 3
#define EXIF_ENTRY_SIZE 12
#define GIF_HEADER_SIZE 13
#define GIF_HAS_PALETTE 0x80
#define WEBP_IS_ANIMATED 0x02
#define WEBP_EXTENT_MASK 0x3fff
#define PNM_MAX_DIGITS 18

/* gdk-pixbuf knows more, but some of those are decoded before their size is told. */
enum
{
  JPEG,
  PNG,
  GIF,
  BMP,
  TIFF,
  PNM,
  WEBP,
};

static const TfgPictureFormat formats[] = {
  [JPEG] = { "jpeg", { ".jpg", ".jpeg", ".jpe", ".jfif" }, TRUE, FALSE },
  [PNG] = { "png", { ".png" }, TRUE, TRUE },
  [GIF] = { "gif", { ".gif" } },
  [BMP] = { "bmp", { ".bmp" }, TRUE, FALSE },
  [TIFF] = { "tiff", { ".tif", ".tiff" }, TRUE, TRUE },
  [PNM] = { "pnm", { ".pnm", ".pbm", ".pgm", ".ppm" } },
  [WEBP] = { "webp", { ".webp" } },
};

const TfgPictureFormat *
tfg_picture_format_for_name (const char *file_name)
{
  const char *suffix = strrchr (file_name, '.');

  for (gsize i = 0; suffix != NULL && i < G_N_ELEMENTS (formats); i++)
    for (gsize j = 0; j < G_N_ELEMENTS (formats[i].suffixes) && formats[i].suffixes[j] != NULL; j++)
      if (g_ascii_strcasecmp (suffix, formats[i].suffixes[j]) == 0)
        return &formats[i];
  return NULL;
}

gboolean
tfg_picture_check_size (gint64 width, gint64 height, gint64 max_pixels, GError **error)
{
  if (width < 1 || height < 1)
    return tfg_fail (error, TFG_ERROR_SHAPE, _ ("a picture cannot have %lld × %lld pixels"),
                     (long long) width, (long long) height);
  if (width > max_pixels / height)
    return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                     _ ("%lld × %lld pixels are more than the limit of %lld"), (long long) width,
                     (long long) height, (long long) max_pixels);
  /* gdk-pixbuf counts a row's bytes in an int. */
  return MAX (width, height) <= G_MAXINT / TFG_MAX_CHANNELS ||
         tfg_fail (error, TFG_ERROR_NOT_SUPPORTED, _ ("a picture cannot have %lld × %lld pixels"),
                   (long long) width, (long long) height);
}

static gsize
read_number (const guint8 *data, int size, gboolean is_big_endian)
{
  gsize number = 0;

  for (int i = 0; i < size; i++)
    number = number << 8 | data[is_big_endian ? i : size - 1 - i];
  return number;
}

/* The number under a tag of the first directory of TIFF or EXIF data; 1 if there is none. */
static gsize
find_tag (const guint8 *data, gsize size, gsize tag)
{
  if (size < 8)
    return 1;

  gboolean big = data[0] == 'M';
  gsize position = read_number (data + 4, 4, big);

  if (position > size - 2)
    return 1;

  gsize n_entries =
      MIN (read_number (data + position, 2, big), (size - position - 2) / EXIF_ENTRY_SIZE);

  for (const guint8 *entry = data + position + 2; n_entries > 0;
       n_entries--, entry += EXIF_ENTRY_SIZE)
    if (read_number (entry, 2, big) == tag)
      return read_number (entry + 8, read_number (entry + 2, 2, big) == EXIF_SHORT ? 2 : 4, big);
  return 1;
}

int
tfg_exif_find_orientation (const guint8 *data, gsize size)
{
  gsize value = find_tag (data, size, EXIF_ORIENTATION);

  return value >= 1 && value <= 8 ? (int) value : 1;
}

static gboolean
has_at (const TfgPictureFile *self, gsize position, const char *text, gsize length)
{
  return self->size >= position + length && memcmp (self->contents + position, text, length) == 0;
}

#define HAS_AT(self, position, text) has_at (self, position, text, sizeof (text) - 1)

static int
recognize (const TfgPictureFile *self)
{
  if (HAS_AT (self, 0, "\xff\xd8\xff"))
    return JPEG;
  if (HAS_AT (self, 0, "\x89PNG\r\n\x1a\n"))
    return PNG;
  if (HAS_AT (self, 0, "GIF8"))
    return GIF;
  if (HAS_AT (self, 0, "BM") && self->size >= 6)
    return BMP;
  if (HAS_AT (self, 0, "II*\0") || HAS_AT (self, 0, "MM\0*"))
    return TIFF;
  if (HAS_AT (self, 0, "RIFF") && HAS_AT (self, 8, "WEBP"))
    return WEBP;
  if (self->size >= 3 && self->contents[0] == 'P' && self->contents[1] >= '1' &&
      self->contents[1] <= '6' && (g_ascii_isspace (self->contents[2]) || self->contents[2] == '#'))
    return PNM;
  return -1;
}

/* gdk-pixbuf passes over the EXIF data of these formats, and gives what it has of a file that is
 * cut short. Each of these returns whether the file is whole. */
static gboolean
survey_png (TfgPictureFile *self)
{
  for (gsize position = 8; self->size - position >= 8;)
    {
      gsize length = read_number (self->contents + position, 4, TRUE);

      if (HAS_AT (self, position + 4, "IEND"))
        return TRUE;
      if (length + 12 > self->size - position)
        break;
      if (HAS_AT (self, position + 4, "eXIf"))
        self->orientation = tfg_exif_find_orientation (self->contents + position + 8, length);
      position += length + 12;
    }
  return FALSE;
}

static gboolean
survey_webp (TfgPictureFile *self)
{
  for (gsize position = 12; position + 8 <= self->size;)
    {
      gsize length = read_number (self->contents + position + 4, 4, FALSE);
      gsize prefix = length >= 6 && HAS_AT (self, position + 8, "Exif\0\0") ? 6 : 0;

      if (length <= self->size - position - 8 && HAS_AT (self, position, "EXIF"))
        self->orientation =
            tfg_exif_find_orientation (self->contents + position + 8 + prefix, length - prefix);
      position += 8 + length + length % 2;
    }
  return read_number (self->contents + 4, 4, FALSE) + 8 <= self->size;
}

/* gdk-pixbuf allocates on the word of the pixels' offset and of the second header's size. */
static gboolean
survey_bmp (const TfgPictureFile *self)
{
  return self->size >= 18 && read_number (self->contents + 2, 4, FALSE) <= self->size &&
         read_number (self->contents + 10, 4, FALSE) <= self->size &&
         read_number (self->contents + 14, 4, FALSE) <= self->size;
}

/* Reads the width and the height that stand at @position. */
static gboolean
check_gif_size (const TfgPictureFile *self, gsize position, GError **error)
{
  return tfg_picture_check_size ((gint64) read_number (self->contents + position, 2, FALSE),
                                 (gint64) read_number (self->contents + position + 2, 2, FALSE),
                                 self->max_pixels, error);
}

static gsize
count_palette_bytes (guint8 flags)
{
  return flags & GIF_HAS_PALETTE ? 6 << (flags & 7) : 0;
}

/* Gives the position after a series of counted blocks. */
static gsize
skip_gif_blocks (const TfgPictureFile *self, gsize position)
{
  while (position < self->size && self->contents[position] != 0)
    position += self->contents[position] + 1;
  return position + 1;
}

/* Each frame has a size of its own, which gdk-pixbuf neither tells nor checks. */
static gboolean
check_gif (const TfgPictureFile *self, GError **error)
{
  const guint8 *data = self->contents;
  gsize position = GIF_HEADER_SIZE + (self->size > 10 ? count_palette_bytes (data[10]) : 0);
  gboolean has_frame = FALSE;

  while (position < self->size && !(has_frame && data[position] == ';'))
    if (data[position] == '!')
      position = skip_gif_blocks (self, position + 2);
    else if (data[position] != ',' || position + 10 > self->size)
      position++;
    else
      {
        if (!check_gif_size (self, position + 5, error))
          return FALSE;
        /* The descriptor, its palette and the size of a code come before the blocks. */
        position = skip_gif_blocks (self, position + 11 + count_palette_bytes (data[position + 9]));
        has_frame = TRUE;
      }

  if (!has_frame)
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the picture is cut short"));
  return check_gif_size (self, 6, error);
}

/* Passes spaces, comments and a number, which has to end at a space or a comment. */
static gboolean
read_pnm_extent (const TfgPictureFile *self, gsize *position, gint64 *extent, GError **error)
{
  const guint8 *data = self->contents;
  gsize at = *position;

  for (gboolean in_comment = FALSE;
       at < self->size && (in_comment || data[at] == '#' || g_ascii_isspace (data[at])); at++)
    in_comment = data[at] == '#' || (in_comment && data[at] != '\n');

  gsize start = at;

  for (*extent = 0; at < self->size && at - start < PNM_MAX_DIGITS && g_ascii_isdigit (data[at]);
       at++)
    *extent = 10 * *extent + data[at] - '0';
  *position = at;

  if (at == self->size)
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the picture is cut short"));
  return (*extent > 0 && (data[at] == '#' || g_ascii_isspace (data[at]))) ||
         tfg_fail (error, TFG_ERROR_FORMAT, _ ("the picture needs a width or a height at byte %zu"),
                   start);
}

/* gdk-pixbuf logs a warning if it is stopped after this format's header. So the size is checked
 * here, and a header in which it could find another is refused. */
static gboolean
check_pnm (const TfgPictureFile *self, GError **error)
{
  gsize position = 2;
  gint64 width, height;

  return read_pnm_extent (self, &position, &width, error) &&
         read_pnm_extent (self, &position, &height, error) &&
         tfg_picture_check_size (width, height, self->max_pixels, error);
}

/* The loader allocates the pixels even when it is told to stop. The first chunk has their size. */
static gboolean
check_webp (const TfgPictureFile *self, GError **error)
{
  const guint8 *data = self->contents;
  gsize width, height;

  if (HAS_AT (self, 12, "VP8X") && self->size >= 30)
    {
      /* The loader has no way to report a damaged animation. */
      if (data[20] & WEBP_IS_ANIMATED)
        return tfg_fail (error, TFG_ERROR_NOT_SUPPORTED,
                         _ ("an animated WebP picture cannot be read"));
      width = read_number (data + 24, 3, FALSE) + 1;
      height = read_number (data + 27, 3, FALSE) + 1;
    }
  else if (HAS_AT (self, 12, "VP8 ") && self->size >= 30)
    {
      width = read_number (data + 26, 2, FALSE) & WEBP_EXTENT_MASK;
      height = read_number (data + 28, 2, FALSE) & WEBP_EXTENT_MASK;
    }
  else if (HAS_AT (self, 12, "VP8L") && self->size >= 25)
    {
      width = (read_number (data + 21, 4, FALSE) & WEBP_EXTENT_MASK) + 1;
      height = (read_number (data + 21, 4, FALSE) >> 14 & WEBP_EXTENT_MASK) + 1;
    }
  else
    return tfg_fail (error, TFG_ERROR_FORMAT,
                     _ ("the picture needs a width or a height at byte %zu"), (gsize) 12);
  return tfg_picture_check_size ((gint64) width, (gint64) height, self->max_pixels, error);
}

/* libtiff multiplies colours by their alpha, though not greys, and gdk-pixbuf passes that on. A
 * level above its alpha shows a loader that does otherwise. */
static gboolean
is_premultiplied_tiff (const TfgPictureFile *self)
{
  const TfgPixels *pixels = &self->pixels;

  if (pixels->channels != TFG_CHANNELS_RGBA ||
      find_tag (self->contents, self->size, TIFF_SAMPLES_PER_PIXEL) < 4)
    return FALSE;
  for (gssize y = 0; y < pixels->height; y++)
    for (gssize x = 0; x < pixels->width; x++)
      {
        const guint8 *pixel = pixels->data + y * pixels->y_step + x * pixels->x_step;

        if (pixel[0] > pixel[3] || pixel[1] > pixel[3] || pixel[2] > pixel[3])
          return FALSE;
      }
  return TRUE;
}

gboolean
tfg_picture_file_open (TfgPictureFile *self,
                       GBytes *contents,
                       gint64 max_pixels,
                       GCancellable *cancellable,
                       GError **error)
{
  *self =
      (TfgPictureFile){ .orientation = 1, .max_pixels = max_pixels, .cancellable = cancellable };
  self->contents = g_bytes_get_data (contents, &self->size);

  int format = recognize (self);

  if (self->size == 0)
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the file is empty"));
  if (format < 0)
    return tfg_fail (error, TFG_ERROR_FORMAT,
                     _ ("this is not a JPEG, PNG, GIF, BMP, TIFF, PNM or WebP picture"));
  if (format == JPEG)
    return tfg_jpeg_read_header (self, error);
  if ((format == PNG && !survey_png (self)) || (format == WEBP && !survey_webp (self)) ||
      (format == BMP && !survey_bmp (self)))
    return tfg_fail (error, TFG_ERROR_FORMAT, _ ("the picture is cut short"));
  if ((format == GIF && !check_gif (self, error)) || (format == PNM && !check_pnm (self, error)) ||
      (format == WEBP && !check_webp (self, error)))
    return FALSE;
  if (!tfg_pixbuf_decode (self, formats[format].name, error))
    return FALSE;
  if (format == TIFF && is_premultiplied_tiff (self))
    self->pixels.channels = TFG_CHANNELS_RGBA_PREMULTIPLIED;
  return TRUE;
}

gboolean
tfg_picture_file_decode (TfgPictureFile *self, TfgRectangle region, GError **error)
{
  gboolean is_transposed = self->orientation > 4;
  int turn = (self->orientation - 1) % 4;

  if (self->pixels.data != NULL)
    return TRUE;

  if (turn == 1 || turn == 2)
    region.x = (is_transposed ? self->pixels.height : self->pixels.width) - region.x - region.width;
  if (turn >= 2)
    region.y =
        (is_transposed ? self->pixels.width : self->pixels.height) - region.y - region.height;
  if (is_transposed)
    region = (TfgRectangle){ region.y, region.x, region.height, region.width };
  return tfg_jpeg_decode (self, region, error);
}

/* Fresh pages for each large photo would take a third of the time. */
gboolean
tfg_picture_file_allocate (TfgPictureFile *self, gsize size)
{
  self->memory = tfg_device_allocate (tfg_cpu (0, NULL)->device, size, NULL);
  self->memory_size = size;
  return self->memory != NULL;
}

void
tfg_picture_file_clear (TfgPictureFile *self)
{
  g_clear_object (&self->pixbuf);
  if (self->memory != NULL)
    tfg_device_free (tfg_cpu (0, NULL)->device, g_steal_pointer (&self->memory), self->memory_size);
}
