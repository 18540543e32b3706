#pragma once

#include "tfg-cpu-window-private.h"

/* A forward convolution, or some of its gradients. Any other pointer is NULL. */
typedef struct
{
  TfgWindow window;
  TfgDType dtype;
  gboolean backward;
  gboolean relu;

  gconstpointer x;
  gconstpointer weight;
  gconstpointer bias;
  /* A backward pass reads it, to undo a relu. */
  gpointer output;

  gconstpointer gradient;
  gpointer x_gradient;
  gpointer weight_gradient;
  gpointer bias_gradient;
} TfgConvolution;

/* A backward pass leaves the relu and the bias to the caller. */
void tfg_convolution_run_plain (const TfgConvolution *convolution);

/* The tuned path cuts a convolution into pieces that fit the cache: a few images, or a band of one.
 * Each is staged with its channels last and its padding written out, so the methods that do the
 * arithmetic need know neither layouts nor padding. */
typedef struct
{
  gint64 n_images;
  gint64 input[3];
  gint64 output[3];
  /* What is left to a method that pads by itself. */
  gint64 padding[3];
  gint64 padding_after[3];
} TfgPieceShape;

typedef struct
{
  const TfgPieceShape *shape;
  /* Into the plan's shapes. */
  int shape_index;
  gint64 image;
  /* The first output, along the outermost spatial axis. */
  gint64 row;

  /* Staged. The gradient may be read up to a whole vector beyond any group's channels. */
  const float *x;
  float *output;
  const float *gradient;
  float *x_gradient;

  float *scratch;
  /* The sum of the weight's gradient over some pieces, in the method's own order. */
  float *partial;
  /* Whether this is the lane's first piece since its last flush. */
  gboolean is_first;
} TfgPiece;

typedef struct _TfgPlan TfgPlan;

typedef struct
{
  /* Pieces are staged as if their outputs came in squares of this side. */
  gint64 tile;
  /* The output pixels that a piece should have, and the fewest that it shrinks to so that there
   * are enough pieces to share out. */
  gint64 piece_pixels;
  gint64 least_pixels;
  /* Padding up to this wide is not written out, on axes that a piece has whole. */
  gint64 own_padding;

  /* Sets the plan's sizes, or declines. */
  gboolean (*prepare) (TfgPlan *plan);
  /* Fills the shared space, once. */
  gboolean (*pack) (const TfgPlan *plan);
  /* Applies the bias and the activation too. NULL if @prepare declines every forward pass. */
  gboolean (*forward) (const TfgPlan *plan, const TfgPiece *piece);
  /* Overwrites x_gradient and adds to the partial sum, each unless it is NULL. */
  gboolean (*backward) (const TfgPlan *plan, const TfgPiece *piece);
  /* Optional: adds to the partial sum what @backward has held back in the scratch space. */
  void (*flush) (const TfgPlan *plan, const TfgPiece *piece);
  /* Writes the weight's gradient from the sum of all partial sums. */
  gboolean (*unpack) (const TfgPlan *plan, float *total);
  /* Optional; called even if @prepare declined. */
  void (*release) (TfgPlan *plan);
} TfgMethod;

struct _TfgPlan
{
  const TfgConvolution *convolution;
  const TfgLinearVectors *vectors;
  /* Of every piece but the last of a batch or an image, and of that one. */
  TfgPieceShape shapes[2];

  /* In floats. */
  gint64 shared_size;
  gint64 scratch_size;
  gint64 partial_size;

  float *shared;
  /* The method's own. */
  gpointer data;
};

extern const TfgMethod tfg_method_direct;
extern const TfgMethod tfg_method_pointwise;
extern const TfgMethod tfg_method_winograd;
#if HAVE_ONEDNN
extern const TfgMethod tfg_method_onednn;
#endif

/* Leaves @done FALSE if the method declines, or if padding would make the pieces wasteful. */
gboolean tfg_convolution_run_in_pieces (TfgKernelCall *call,
                                        const TfgConvolution *convolution,
                                        const TfgMethod *method,
                                        gboolean *done,
                                        GError **error);

/* Leaves @done FALSE unless there are few pixels. */
gboolean tfg_convolution_run_unfolded (TfgKernelCall *call,
                                       const TfgConvolution *convolution,
                                       gboolean *done,
                                       GError **error);

/* @n_rows counts outputs along the outermost spatial axis. Fails for a piece that is mostly
 * padding, or too large for 32-bit offsets. */
gboolean tfg_piece_shape_init (TfgPieceShape *shape,
                               const TfgWindow *window,
                               const TfgMethod *method,
                               gint64 n_images,
                               gint64 n_rows);

/* Where each window starts in the staged input, and where each term of a filter lies from there.
 * The terms are in the weight's own order. */
void tfg_piece_list_offsets (const TfgWindow *window,
                             const TfgPieceShape *shape,
                             gint64 *pixel_offsets,
                             gint64 *term_offsets);

static inline gint64
tfg_piece_count_inputs (const TfgPieceShape *shape)
{
  return shape->n_images * tfg_volume (shape->input);
}

static inline gint64
tfg_piece_count_outputs (const TfgPieceShape *shape)
{
  return shape->n_images * tfg_volume (shape->output);
}

/* Copies a piece's part of x into @staged, with zeros around it. */
void tfg_stage_input (const TfgPlan *plan, const TfgPiece *piece, float *staged);

/* Copies, or adds, a piece's staged x_gradient to its place. */
void tfg_unstage_input (const TfgPlan *plan, const TfgPiece *piece, gboolean add);

/* Where a piece begins in the output, and in its gradient. */
gint64 tfg_piece_locate_output (const TfgPlan *plan, const TfgPiece *piece);

/* Writes a piece's gradient, with any relu undone, into @staged. With channels first that takes as
 * much again in @spare. */
void tfg_stage_gradient (const TfgPlan *plan, const TfgPiece *piece, float *staged, float *spare);

/* Copies a piece's staged output to its place in an output with channels first. */
void tfg_unstage_output (const TfgPlan *plan, const TfgPiece *piece);
