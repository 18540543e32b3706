#pragma once

#include "tfg-picture-converter.h"

#define TFG_MAX_CHANNELS 4

typedef enum
{
  TFG_ALPHA_NONE,
  TFG_ALPHA_STRAIGHT,
  TFG_ALPHA_PREMULTIPLIED,
} TfgAlpha;

typedef struct
{
  int count;
  TfgAlpha alpha;
  gboolean is_blue_first;
} TfgChannelsInfo;

/* By TfgChannels. */
extern const TfgChannelsInfo tfg_channels_info[TFG_CHANNELS_GREY_ALPHA + 1];

gboolean tfg_channels_check (TfgChannels channels, GError **error);

typedef struct
{
  int x, y, width, height;
} TfgRectangle;

/* A picture in memory. Steps are in bytes, and may be negative. */
typedef struct
{
  guint8 *data;
  int width, height;
  gssize x_step, y_step, channel_step;
  TfgChannels channels;
  /* The fourth of four channels means nothing. */
  gboolean is_opaque;
  /* The values are floats, each a level from 0 to 255 times @scale plus @offset. */
  gboolean is_float;
  float scale[TFG_MAX_CHANNELS], offset[TFG_MAX_CHANNELS];
} TfgPixels;

/* Rows of interleaved bytes. */
TfgPixels
tfg_pixels_of_rows (gconstpointer data, int width, int height, gsize stride, TfgChannels channels);

/* Changes the view, and moves no pixel. @orientation is EXIF's, from 1 to 8. */
void tfg_pixels_turn_upright (TfgPixels *self, int orientation);

/* The @crop of a source is resized, and the result's @window is kept. */
typedef struct
{
  TfgRectangle crop;
  gint64 resized_width, resized_height;
  struct
  {
    gint64 x, y;
    int width, height;
  } window;
  TfgPictureFilter filter;
  gboolean flips_horizontally, flips_vertically;
  /* 0xRRGGBB. It shows through a source with alpha, if the target has none. */
  guint background;
} TfgFraming;

/* Holds all the pixels of the source that tfg_pixels_render() reads. */
TfgRectangle tfg_framing_get_footprint (const TfgFraming *self);

/* Fills @target, which has the size of the window; with @splits, on several workers. */
gboolean tfg_pixels_render (const TfgPixels *source,
                            const TfgFraming *framing,
                            const TfgPixels *target,
                            gboolean splits,
                            GError **error);

/* tfg-pixel-rows.c
 *
 * On its way a pixel is a word with red in the lowest byte, then green, blue and alpha. A buffer of
 * them is padded to a multiple of TFG_BAND, which is also how many rows are resized together. */

#define TFG_BAND 16
#define TFG_WEIGHT_BITS 22

/* Output pixel i is the weighted sum of the @count[i] pixels from @first[i] on. */
typedef struct
{
  int *first;
  int *count;
  /* @max_count for each output pixel. */
  gint32 *weights;
  int max_count;
} TfgTaps;

typedef struct
{
  /* Reads @count pixels of row @y, from column @x on. */
  void (*read) (const TfgPixels *source, int x, int y, int count, guint32 *words);
  /* Spoils @words. */
  void (*write) (const TfgPixels *target, int y, guint32 *words);

  void (*flatten) (guint32 *words, int count, TfgAlpha alpha, guint background);
  void (*make_grey) (guint32 *words, int count);
  void (*change_alpha) (guint32 *words, int count, TfgAlpha from, TfgAlpha to);

  /* Both numbers are multiples of TFG_BAND. */
  void (*transpose) (const guint32 *from, gsize n_rows, gsize n_columns, guint32 *to);
  /* Makes the lines from @begin to @end out of @lines, whose first has the number @origin. All are
   * @length words long. */
  void (*resample) (const guint32 *lines,
                    int origin,
                    gsize length,
                    const TfgTaps *taps,
                    int begin,
                    int end,
                    gboolean has_alpha,
                    guint32 *result);
} TfgRowFuncs;

const TfgRowFuncs *tfg_row_funcs_get (void);
