#include "config.h"

#include "tfg-cpu-convolution-private.h"

gboolean
tfg_piece_shape_init (TfgPieceShape *shape,
                      const TfgWindow *window,
                      const TfgMethod *method,
                      gint64 n_images,
                      gint64 n_rows)
{
  int outer = 3 - window->n_axes;
  double staged = 1;

  *shape = (TfgPieceShape){ n_images };
  for (int i = 0; i < 3; i++)
    {
      shape->output[i] = i == outer ? n_rows : window->output[i];

      gint64 n_windows = i < outer ? 1 : tfg_round_to_blocks (shape->output[i], method->tile);

      shape->input[i] = (n_windows - 1) * window->stride[i] + tfg_window_span (window, i);
      if (shape->output[i] == window->output[i] && method->own_padding > 0 &&
          MAX (window->padding[i], window->padding_after[i]) <=
              MIN (method->own_padding, tfg_window_span (window, i) / 2))
        {
          shape->input[i] = window->input[i];
          shape->padding[i] = window->padding[i];
          shape->padding_after[i] = window->padding_after[i];
        }
      staged *= (double) shape->input[i];
    }

  double outputs = (double) tfg_volume (shape->output);
  double real =
      (double) tfg_volume (window->input) + outputs + (double) tfg_volume (window->kernel);
  double size = staged * (double) window->in_channels + outputs * (double) window->out_channels;

  return staged <= 16 * real + 1024 && size * (double) n_images < 0x1p28;
}

void
tfg_piece_list_offsets (const TfgWindow *window,
                        const TfgPieceShape *shape,
                        gint64 *pixel_offsets,
                        gint64 *term_offsets)
{
  const gint64 *stride = window->stride, *dilation = window->dilation;
  TfgSteps steps = tfg_window_weight_steps (window);

  for (gint64 image = 0; image < shape->n_images; image++)
    for (gint64 z = 0; z < shape->output[0]; z++)
      for (gint64 y = 0; y < shape->output[1]; y++)
        for (gint64 x = 0; x < shape->output[2]; x++)
          *pixel_offsets++ = window->in_channels *
                             tfg_flatten (shape->input, image * shape->input[0] + z * stride[0],
                                          y * stride[1], x * stride[2]);

  for (gint64 tap = 0; tap < tfg_volume (window->kernel); tap++)
    {
      gint64 at[3];

      tfg_unflatten (window->kernel, tap, at);

      gint64 pixel =
          tfg_flatten (shape->input, at[0] * dilation[0], at[1] * dilation[1], at[2] * dilation[2]);

      for (gint64 c = 0; c < window->in_channels / window->groups; c++)
        term_offsets[tap * steps.pixel + c * steps.channel] = pixel * window->in_channels + c;
    }
}

/* Where a piece's staged input lies in x. */
typedef struct
{
  const TfgPlan *plan;
  const TfgWindow *window;
  TfgSteps steps;
  const gint64 *extents;
  /* Of the staged pixel (0, 0, 0), which may be in the padding. */
  gint64 origin[3];
  /* The staged columns that lie within x. */
  gint64 first;
  gint64 count;
} Placement;

static Placement
place (const TfgPlan *plan, const TfgPiece *piece)
{
  const TfgWindow *window = &plan->convolution->window;
  int outer = 3 - window->n_axes;
  Placement placement = { plan, window, tfg_window_input_steps (window), piece->shape->input };
  gint64 *origin = placement.origin;

  for (int i = 0; i < 3; i++)
    origin[i] = (i == outer ? piece->row * window->stride[i] : 0) - window->padding[i] +
                piece->shape->padding[i];
  placement.first = CLAMP (-origin[2], 0, placement.extents[2]);
  placement.count =
      CLAMP (window->input[2] - origin[2], placement.first, placement.extents[2]) - placement.first;
  return placement;
}

/* The offset in x of the part of a staged line that lies within it, or -1. */
static gint64
locate_line (const Placement *placement, gint64 image, gint64 z, gint64 y)
{
  const gint64 *input = placement->window->input;

  z += placement->origin[0];
  y += placement->origin[1];
  if (z < 0 || z >= input[0] || y < 0 || y >= input[1] || placement->count == 0)
    return -1;
  return image * placement->steps.image +
         tfg_flatten (input, z, y, placement->origin[2] + placement->first) *
             placement->steps.pixel;
}

#define FOR_EACH_LINE(piece, line, line_size)                                                      \
  for (gint64 image = (piece)->image; image < (piece)->image + (piece)->shape->n_images; image++)  \
    for (gint64 z = 0; z < (piece)->shape->input[0]; z++)                                          \
      for (gint64 y = 0; y < (piece)->shape->input[1]; y++, (line) += (line_size))

static gboolean
has_channels_together (const Placement *placement)
{
  return placement->steps.pixel == placement->window->in_channels;
}

void
tfg_stage_input (const TfgPlan *plan, const TfgPiece *piece, float *staged)
{
  Placement placement = place (plan, piece);
  const float *x = plan->convolution->x;
  gint64 channels = placement.window->in_channels;
  gint64 line_size = placement.extents[2] * channels;
  gint64 begin = placement.first * channels;
  gint64 end = begin + placement.count * channels;

  FOR_EACH_LINE (piece, staged, line_size)
    {
      gint64 offset = locate_line (&placement, image, z, y);

      if (offset < 0)
        {
          memset (staged, 0, line_size * sizeof (float));
          continue;
        }

      memset (staged, 0, begin * sizeof (float));
      if (has_channels_together (&placement))
        memcpy (staged + begin, x + offset, (end - begin) * sizeof (float));
      else
        plan->vectors->transpose (x + offset, placement.steps.channel, channels, placement.count,
                                  staged + begin, channels);
      memset (staged + end, 0, (line_size - end) * sizeof (float));
    }
}

static void
unstage_line (const Placement *placement, const float *from, float *to, gboolean add)
{
  const TfgLinearVectors *vectors = placement->plan->vectors;
  gint64 channels = placement->window->in_channels;
  gint64 count = placement->count;

  if (has_channels_together (placement) && add)
    vectors->add_rows (from, 0, 1, count * channels, to);
  else if (has_channels_together (placement))
    memcpy (to, from, count * channels * sizeof (float));
  else if (add)
    for (gint64 c = 0; c < channels; c++)
      for (gint64 i = 0; i < count; i++)
        to[c * placement->steps.channel + i] += from[i * channels + c];
  else
    vectors->transpose (from, channels, count, channels, to, placement->steps.channel);
}

void
tfg_unstage_input (const TfgPlan *plan, const TfgPiece *piece, gboolean add)
{
  Placement placement = place (plan, piece);
  gint64 channels = placement.window->in_channels;
  const float *line = piece->x_gradient;

  FOR_EACH_LINE (piece, line, placement.extents[2] * channels)
    {
      gint64 offset = locate_line (&placement, image, z, y);

      if (offset >= 0)
        unstage_line (&placement, line + placement.first * channels,
                      (float *) plan->convolution->x_gradient + offset, add);
    }
}

gint64
tfg_piece_locate_output (const TfgPlan *plan, const TfgPiece *piece)
{
  const TfgWindow *window = &plan->convolution->window;
  TfgSteps steps = tfg_window_output_steps (window);
  gint64 row_pixels = tfg_volume (window->output) / window->output[3 - window->n_axes];

  return piece->image * steps.image + piece->row * row_pixels * steps.pixel;
}

void
tfg_stage_gradient (const TfgPlan *plan, const TfgPiece *piece, float *staged, float *spare)
{
  const TfgConvolution *convolution = plan->convolution;
  const TfgLinearVectors *vectors = plan->vectors;
  const float *gradient = convolution->gradient;
  const float *output = convolution->output;
  TfgSteps steps = tfg_window_output_steps (&convolution->window);
  gint64 channels = convolution->window.out_channels;
  gint64 n_pixels = tfg_volume (piece->shape->output);
  gint64 size = n_pixels * channels;
  gint64 offset = tfg_piece_locate_output (plan, piece);

  for (gint64 i = 0; i < piece->shape->n_images; i++, offset += steps.image, staged += size)
    if (convolution->window.layout == TFG_LAYOUT_CHANNELS_LAST)
      {
        if (convolution->relu)
          vectors->mask (gradient + offset, output + offset, size, staged);
        else
          memcpy (staged, gradient + offset, size * sizeof (float));
      }
    else if (convolution->relu)
      {
        for (gint64 c = 0, start = offset; c < channels; c++, start += steps.channel)
          vectors->mask (gradient + start, output + start, n_pixels, spare + c * n_pixels);
        vectors->transpose (spare, n_pixels, channels, n_pixels, staged, channels);
      }
    else
      vectors->transpose (gradient + offset, steps.channel, channels, n_pixels, staged, channels);
}

void
tfg_unstage_output (const TfgPlan *plan, const TfgPiece *piece)
{
  const TfgConvolution *convolution = plan->convolution;
  TfgSteps steps = tfg_window_output_steps (&convolution->window);
  float *output = (float *) convolution->output + tfg_piece_locate_output (plan, piece);
  gint64 channels = convolution->window.out_channels;
  gint64 n_pixels = tfg_volume (piece->shape->output);

  for (gint64 i = 0; i < piece->shape->n_images; i++)
    plan->vectors->transpose (piece->output + i * n_pixels * channels, channels, n_pixels, channels,
                              output + i * steps.image, steps.channel);
}
