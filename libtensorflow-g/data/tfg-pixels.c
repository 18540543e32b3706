#include "config.h"

#include <math.h>
#include <stdatomic.h>

#include "tfg-error-private.h"
#include "tfg-parallel-private.h"
#include "tfg-pixels-private.h"

/* Resizing goes across and then down, with weights of TFG_WEIGHT_BITS and whole levels in between.
 * Models are trained on pictures that Pillow has resized in that way. To go across, a band of rows
 * is transposed, so that a vector holds one pixel of each row. */

/* A strip of the target is a slice of work, with about this many pixels to read or to write. */
#define STRIP_PIXELS (1 << 19)
/* The rows of a picture that lies on its side share cache lines, so they are read a piece at a
 * time. */
#define PIECE_LENGTH 128

const TfgChannelsInfo tfg_channels_info[] = {
  [TFG_CHANNELS_RGB] = { 3, TFG_ALPHA_NONE, FALSE },
  [TFG_CHANNELS_BGR] = { 3, TFG_ALPHA_NONE, TRUE },
  [TFG_CHANNELS_RGBA] = { 4, TFG_ALPHA_STRAIGHT, FALSE },
  [TFG_CHANNELS_BGRA] = { 4, TFG_ALPHA_STRAIGHT, TRUE },
  [TFG_CHANNELS_RGBA_PREMULTIPLIED] = { 4, TFG_ALPHA_PREMULTIPLIED, FALSE },
  [TFG_CHANNELS_BGRA_PREMULTIPLIED] = { 4, TFG_ALPHA_PREMULTIPLIED, TRUE },
  [TFG_CHANNELS_GREY] = { 1, TFG_ALPHA_NONE, FALSE },
  [TFG_CHANNELS_GREY_ALPHA] = { 2, TFG_ALPHA_STRAIGHT, FALSE },
};

gboolean
tfg_channels_check (TfgChannels channels, GError **error)
{
  return (guint) channels < G_N_ELEMENTS (tfg_channels_info) ||
         tfg_fail (error, TFG_ERROR_INVALID_ARGUMENT, _ ("%d is not an order of channels"),
                   channels);
}

TfgPixels
tfg_pixels_of_rows (gconstpointer data, int width, int height, gsize stride, TfgChannels channels)
{
  return (TfgPixels){ (guint8 *) data, width, height,  tfg_channels_info[channels].count,
                      (gssize) stride, 1,     channels };
}

static void
flip (TfgPixels *self, gboolean horizontally, gboolean vertically)
{
  if (horizontally)
    {
      self->data += (self->width - 1) * self->x_step;
      self->x_step = -self->x_step;
    }
  if (vertically)
    {
      self->data += (self->height - 1) * self->y_step;
      self->y_step = -self->y_step;
    }
}

void
tfg_pixels_turn_upright (TfgPixels *self, int orientation)
{
  TfgPixels stored = *self;
  int turn = (orientation - 1) % 4;

  if (orientation > 4)
    {
      self->width = stored.height;
      self->height = stored.width;
      self->x_step = stored.y_step;
      self->y_step = stored.x_step;
    }
  flip (self, turn == 1 || turn == 2, turn >= 2);
}

static double
sinc (double x)
{
  return x == 0 ? 1 : sin (x * G_PI) / (x * G_PI);
}

static double
weigh (TfgPictureFilter filter, double distance)
{
  double x = fabs (distance);

  if (filter == TFG_PICTURE_FILTER_BILINEAR)
    return MAX (1 - x, 0);
  if (filter == TFG_PICTURE_FILTER_LANCZOS)
    return x < 3 ? sinc (x) * sinc (x / 3) : 0;
  if (x < 1)
    return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

/* One axis of a framing. */
typedef struct
{
  TfgPictureFilter filter;
  int start, length;
  gint64 resized, window_start;
  int window_length;
} Axis;

static Axis
get_across (const TfgFraming *framing)
{
  return (Axis){ framing->filter,        framing->crop.x,   framing->crop.width,
                 framing->resized_width, framing->window.x, framing->window.width };
}

static Axis
get_down (const TfgFraming *framing)
{
  return (Axis){ framing->filter,         framing->crop.y,   framing->crop.height,
                 framing->resized_height, framing->window.y, framing->window.height };
}

static double
get_scale (const Axis *axis)
{
  return (double) axis->length / (double) axis->resized;
}

static double
get_reach (const Axis *axis)
{
  static const double reaches[] = {
    [TFG_PICTURE_FILTER_BILINEAR] = 1,
    [TFG_PICTURE_FILTER_BICUBIC] = 2,
    [TFG_PICTURE_FILTER_LANCZOS] = 3,
    [TFG_PICTURE_FILTER_NEAREST] = 1,
  };

  return reaches[axis->filter] * MAX (get_scale (axis), 1);
}

static double
get_centre (const Axis *axis, int index)
{
  return ((double) (axis->window_start + index) + 0.5) * get_scale (axis);
}

/* Within the crop. */
static int
find_edge (const Axis *axis, int index, int side)
{
  double edge = get_centre (axis, index) + side * get_reach (axis) + 0.5;

  return (int) CLAMP (edge, 0, axis->length);
}

TfgRectangle
tfg_framing_get_footprint (const TfgFraming *self)
{
  Axis across = get_across (self), down = get_down (self);
  int left = find_edge (&across, 0, -1), top = find_edge (&down, 0, -1);

  return (TfgRectangle){ across.start + left, down.start + top,
                         find_edge (&across, across.window_length - 1, +1) - left,
                         find_edge (&down, down.window_length - 1, +1) - top };
}

static void
clear_taps (TfgTaps *taps)
{
  g_free (taps->first);
  g_free (taps->count);
  g_free (taps->weights);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TfgTaps, clear_taps)

/* Adding up, rather than multiplying, breaks ties as Pillow does. */
static void
choose_nearest (const Axis *axis, TfgTaps *taps)
{
  double scale = get_scale (axis), position = scale / 2;

  if (axis->window_start > G_MAXUINT16)
    position = get_centre (axis, 0);
  else
    for (gint64 i = 0; i < axis->window_start; i++)
      position += scale;

  for (int i = 0; i < axis->window_length; i++)
    {
      taps->first[i] = axis->start + MIN ((int) position, axis->length - 1);
      taps->count[i] = 1;
      taps->weights[i] = 1 << TFG_WEIGHT_BITS;
      position += scale;
    }
}

static gboolean
init_taps (TfgTaps *taps, const Axis *axis)
{
  gboolean picks = axis->filter == TFG_PICTURE_FILTER_NEAREST || axis->resized == axis->length;
  double narrowing = 1 / MAX (get_scale (axis), 1);

  taps->max_count = picks ? 1 : (int) MIN (2 * ceil (get_reach (axis)) + 1, axis->length);
  taps->first = g_try_new (int, axis->window_length);
  taps->count = g_try_new (int, axis->window_length);
  taps->weights = g_try_new (gint32, (gsize) axis->window_length * taps->max_count);

  g_autofree double *exact = g_try_new (double, taps->max_count);

  if (taps->first == NULL || taps->count == NULL || taps->weights == NULL || exact == NULL)
    return FALSE;
  if (picks)
    choose_nearest (axis, taps);

  for (int i = 0; !picks && i < axis->window_length; i++)
    {
      int first = find_edge (axis, i, -1), count = find_edge (axis, i, +1) - first;
      double centre = get_centre (axis, i), total = 0;

      for (int j = 0; j < count; j++)
        total += exact[j] = weigh (axis->filter, (first + j - centre + 0.5) * narrowing);
      for (int j = 0; j < count; j++)
        taps->weights[(gsize) i * taps->max_count + j] =
            (gint32) (exact[j] / total * (1 << TFG_WEIGHT_BITS) + copysign (0.5, exact[j]));
      taps->first[i] = axis->start + first;
      taps->count[i] = count;
    }
  return TRUE;
}

typedef struct
{
  const TfgRowFuncs *funcs;
  const TfgPixels *source;
  const TfgFraming *framing;
  TfgPixels target;
  TfgAlpha source_alpha, working_alpha, target_alpha;
  /* Only if it resizes. */
  const TfgTaps *across, *down;
  int strip_height;
  atomic_bool lacks_memory;
} Rendering;

static void
read_row (const Rendering *self, int x, int y, int count, guint32 *words)
{
  self->funcs->read (self->source, x, y, count, words);
  if (self->source_alpha != TFG_ALPHA_NONE && self->target_alpha == TFG_ALPHA_NONE)
    self->funcs->flatten (words, count, self->source_alpha, self->framing->background);
  if (tfg_channels_info[self->target.channels].count <= 2 &&
      tfg_channels_info[self->source->channels].count > 2)
    self->funcs->make_grey (words, count);
  self->funcs->change_alpha (words, count, self->source_alpha, self->working_alpha);
}

/* Reads at most TFG_BAND rows, and puts them @length words apart. */
static void
read_band (const Rendering *self, TfgRectangle band, gsize length, guint32 *rows)
{
  int piece = ABS (self->source->x_step) > ABS (self->source->y_step) ? PIECE_LENGTH : band.width;

  for (int x = 0; x < band.width; x += piece)
    for (int i = 0; i < MIN (band.height, TFG_BAND); i++)
      read_row (self, band.x + x, band.y + i, MIN (piece, band.width - x), rows + i * length + x);
}

static void
write_row (const Rendering *self, int y, guint32 *words)
{
  self->funcs->change_alpha (words, self->target.width, self->working_alpha, self->target_alpha);
  self->funcs->write (&self->target, y, words);
}

static gsize
pad (gsize count)
{
  return (count + TFG_BAND - 1) / TFG_BAND * TFG_BAND;
}

static gboolean
copy_strip (const Rendering *self, int begin, int end)
{
  const TfgFraming *framing = self->framing;
  int left = framing->crop.x + (int) framing->window.x,
      top = framing->crop.y + (int) framing->window.y;
  gsize length = self->target.width;
  g_autofree guint32 *rows = g_try_new (guint32, length * MIN (TFG_BAND, end - begin));

  for (int y = begin; rows != NULL && y < end; y += TFG_BAND)
    {
      read_band (self, (TfgRectangle){ left, top + y, self->target.width, end - y }, length, rows);
      for (int i = 0; i < MIN (TFG_BAND, end - y); i++)
        write_row (self, y + i, rows + i * length);
    }
  return rows != NULL;
}

static int
get_end (const TfgTaps *taps, int index)
{
  return taps->first[index] + taps->count[index];
}

static gboolean
resize_strip (const Rendering *self, int begin, int end)
{
  const TfgRowFuncs *funcs = self->funcs;
  gboolean has_alpha = self->working_alpha != TFG_ALPHA_NONE;
  int width = self->target.width;
  int left = self->across->first[0], n_columns = get_end (self->across, width - 1) - left;
  int top = self->down->first[begin], n_rows = get_end (self->down, end - 1) - top;
  gsize length = pad (n_columns), new_length = pad (width);
  g_autofree guint32 *rows = g_try_new0 (guint32, (2 * length + new_length) * TFG_BAND);
  g_autofree guint32 *narrow = g_try_new (guint32, new_length * pad (n_rows));

  if (rows == NULL || narrow == NULL)
    return FALSE;

  guint32 *columns = rows + length * TFG_BAND, *result = columns + length * TFG_BAND;

  for (int y = 0; y < n_rows; y += TFG_BAND)
    {
      read_band (self, (TfgRectangle){ left, top + y, n_columns, n_rows - y }, length, rows);
      funcs->transpose (rows, TFG_BAND, length, columns);
      funcs->resample (columns, left, TFG_BAND, self->across, 0, width, has_alpha, result);
      funcs->transpose (result, new_length, TFG_BAND, narrow + y * new_length);
    }
  for (int y = begin; y < end; y++)
    {
      funcs->resample (narrow, top, new_length, self->down, y, y + 1, has_alpha, result);
      write_row (self, y, result);
    }
  return TRUE;
}

static void
render_strip (gint64 strip, guint lane, gpointer data)
{
  Rendering *self = data;
  int begin = (int) strip * self->strip_height;
  int end = begin + MIN (self->strip_height, self->target.height - begin);

  if (!(self->across != NULL ? resize_strip : copy_strip) (self, begin, end))
    atomic_store (&self->lacks_memory, TRUE);
}

gboolean
tfg_pixels_render (const TfgPixels *source,
                   const TfgFraming *framing,
                   const TfgPixels *target,
                   gboolean splits,
                   GError **error)
{
  Axis across = get_across (framing), down = get_down (framing);
  gboolean resizes = across.resized != across.length || down.resized != down.length;
  TfgRectangle footprint = tfg_framing_get_footprint (framing);
  double n_pixels =
      MAX ((double) footprint.width * footprint.height, (double) target->width * target->height);
  g_auto (TfgTaps) across_taps = { NULL };
  g_auto (TfgTaps) down_taps = { NULL };
  Rendering self = {
    .funcs = tfg_row_funcs_get (),
    .source = source,
    .framing = framing,
    .target = *target,
    .source_alpha = source->is_opaque ? TFG_ALPHA_NONE : tfg_channels_info[source->channels].alpha,
    .target_alpha = tfg_channels_info[target->channels].alpha,
    .across = resizes ? &across_taps : NULL,
    .down = &down_taps,
    /* Neighbouring strips read some of the same rows, so none is very low. */
    .strip_height = (int) CLAMP (target->height * (STRIP_PIXELS / n_pixels), 32, G_MAXINT),
  };

  /* A transparent pixel must not lend its colour to its neighbours. */
  if (self.source_alpha != TFG_ALPHA_NONE && self.target_alpha != TFG_ALPHA_NONE)
    self.working_alpha = resizes && framing->filter != TFG_PICTURE_FILTER_NEAREST
                             ? TFG_ALPHA_PREMULTIPLIED
                             : self.source_alpha;
  flip (&self.target, framing->flips_horizontally, framing->flips_vertically);

  if (resizes && !(init_taps (&across_taps, &across) && init_taps (&down_taps, &down)))
    self.lacks_memory = TRUE;
  else
    tfg_parallel_for ((target->height - 1) / self.strip_height + 1, splits ? G_MAXUINT : 1,
                      render_strip, &self);
  return !self.lacks_memory || tfg_fail (error, TFG_ERROR_OUT_OF_MEMORY,
                                         _ ("out of memory: cannot convert %d × %d pixels"),
                                         source->width, source->height);
}
