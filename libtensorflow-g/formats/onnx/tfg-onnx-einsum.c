#include "config.h"

#include "tfg-onnx-private.h"
#include "tfg-shape-ops-private.h"

/* Einsum, as a chain of matrix products. Labels number the upper-case letters, the lower-case ones,
 * and then the axes of the ellipsis, which ends at the last label. */

#define N_LETTERS 52
#define N_LABELS (N_LETTERS + TFG_MAX_NDIM)
#define LABEL_BIT(label) (G_GUINT64_CONSTANT (1) << (label))
#define ELLIPSIS_BITS (LABEL_BIT (N_LABELS) - LABEL_BIT (N_LETTERS))

typedef struct
{
  TfgValue *value;
  TfgShape labels;
} Term;

static guint64
get_set (const TfgShape *labels)
{
  guint64 set = 0;

  for (int i = 0; i < labels->ndim; i++)
    set |= LABEL_BIT (labels->dims[i]);
  return set;
}

static int
find_label (const TfgShape *labels, gint64 label)
{
  for (int i = 0; i < labels->ndim; i++)
    if (labels->dims[i] == label)
      return i;
  return -1;
}

static void
append_set (TfgOnnxCall *call, TfgShape *labels, guint64 set)
{
  for (int label = 0; label < N_LABELS; label++)
    if (set & LABEL_BIT (label))
      tfg_onnx_append (call, labels, label);
}

static void
refuse_equation (TfgOnnxCall *call)
{
  tfg_onnx_fail (call, TFG_ERROR_INVALID_ARGUMENT, _ ("the equation “%s” does not suit the inputs"),
                 tfg_onnx_get_text (call, "equation", ""));
}

/* An ellipsis stands for @n_spare axes. */
static TfgShape
parse_term (TfgOnnxCall *call, const char *text, int n_spare)
{
  TfgShape labels = { 0 };

  for (; *text != '\0' && call->error == NULL; text++)
    if (g_ascii_isalpha (*text))
      tfg_onnx_append (call, &labels, g_ascii_isupper (*text) ? *text - 'A' : *text - 'a' + 26);
    else if (g_str_has_prefix (text, "..."))
      {
        append_set (call, &labels, LABEL_BIT (N_LABELS) - LABEL_BIT (N_LABELS - n_spare));
        text += 2;
      }
    else if (*text != ' ')
      refuse_equation (call);
  return labels;
}

/* Transposes into the order of @labels, which are the term's. */
static TfgValue *
arrange (TfgOnnxCall *call, const Term *term, TfgShape labels)
{
  for (int i = 0; i < labels.ndim; i++)
    labels.dims[i] = find_label (&term->labels, labels.dims[i]);
  return tfg_onnx_transpose (call, term->value, labels);
}

/* Leaves each label once. */
static void
take_diagonals (TfgOnnxCall *call, Term *term)
{
  for (int axis = term->labels.ndim - 1; axis > 0 && call->error == NULL; axis--)
    {
      int first = find_label (&term->labels, term->labels.dims[axis]);
      const TfgShape *shape = tfg_onnx_shape_of (call, term->value);

      if (first == axis)
        continue;
      if (shape->dims[first] != shape->dims[axis])
        refuse_equation (call);

      TfgValue *indices = tfg_onnx_count (call, shape->dims[axis], 0, 1);

      term->value = tfg_onnx_apply (
          call, "gather",
          TFG_VALUES (tfg_onnx_move_axis (call, term->value, axis, first + 1), indices, indices),
          "axis=%d", first);
      tfg_shape_splice (&term->labels, axis, axis + 1, &(TfgShape){ 0 }, NULL);
    }
}

static void
sum_out (TfgOnnxCall *call, Term *term, guint64 kept)
{
  TfgShape axes = { 0 };
  TfgShape labels = { 0 };

  for (int i = 0; i < term->labels.ndim; i++)
    if (kept & LABEL_BIT (term->labels.dims[i]))
      labels.dims[labels.ndim++] = term->labels.dims[i];
    else
      axes.dims[axes.ndim++] = i;
  *term = (Term){ tfg_onnx_reduce (call, "sum", term->value, axes, FALSE), labels };
}

/* With three axes, each of which merges a set of labels. */
static TfgValue *
group (TfgOnnxCall *call, const Term *term, const guint64 sets[3], const gint64 *extents)
{
  TfgShape labels = { 0 };
  TfgShape merged = TFG_INTS (1, 1, 1);
  TfgShape full = { term->labels.ndim };

  for (int i = 0; i < merged.ndim; i++)
    {
      int begin = labels.ndim;

      append_set (call, &labels, sets[i]);
      for (int j = begin; j < labels.ndim; j++)
        merged.dims[i] =
            tfg_onnx_times (call, merged.dims[i], full.dims[j] = extents[labels.dims[j]]);
    }
  return tfg_onnx_reshape (call, tfg_onnx_broadcast (call, arrange (call, term, labels), full),
                           merged);
}

static Term
contract (TfgOnnxCall *call, Term a, Term b, guint64 kept)
{
  gint64 extents[N_LABELS] = { 0 };
  Term product = { NULL };

  sum_out (call, &a, kept | get_set (&b.labels));
  sum_out (call, &b, kept | get_set (&a.labels));
  for (int i = 0; i < a.labels.ndim; i++)
    extents[a.labels.dims[i]] = tfg_onnx_shape_of (call, a.value)->dims[i];
  for (int i = 0; i < b.labels.ndim; i++)
    if (find_label (&a.labels, b.labels.dims[i]) < 0 || extents[b.labels.dims[i]] == 1)
      extents[b.labels.dims[i]] = tfg_onnx_shape_of (call, b.value)->dims[i];

  guint64 shared = get_set (&a.labels) & get_set (&b.labels);
  guint64 rows = get_set (&a.labels) & ~shared;
  guint64 columns = get_set (&b.labels) & ~shared;

  append_set (call, &product.labels, shared & kept);
  append_set (call, &product.labels, rows);
  append_set (call, &product.labels, columns);

  TfgShape shape = { product.labels.ndim };

  for (int i = 0; i < shape.ndim; i++)
    shape.dims[i] = extents[product.labels.dims[i]];
  product.value = tfg_onnx_reshape (
      call,
      TFG_ONNX (call, "matmul",
                group (call, &a, (guint64[]){ shared & kept, rows, shared & ~kept }, extents),
                group (call, &b, (guint64[]){ shared & kept, shared & ~kept, columns }, extents)),
      shape);
  return product;
}

/* Sets the labels that occur at all, and those that occur more than once. */
static void
parse_inputs (TfgOnnxCall *call, const char *text, Term *terms, guint64 *used, guint64 *repeated)
{
  g_auto (GStrv) words = g_strsplit (*text != '\0' ? text : " ", ",", -1);

  if (g_strv_length (words) != call->n_inputs)
    refuse_equation (call);

  for (guint i = 0; i < call->n_inputs && call->error == NULL; i++)
    {
      int ndim = tfg_onnx_shape_of (call, call->inputs[i])->ndim;
      int n_spare = ndim - parse_term (call, words[i], 0).ndim;

      terms[i] = (Term){ call->inputs[i], parse_term (call, words[i], MAX (n_spare, 0)) };
      if (terms[i].labels.ndim != ndim)
        refuse_equation (call);
      for (int j = 0; j < terms[i].labels.ndim; j++)
        {
          *repeated |= *used & LABEL_BIT (terms[i].labels.dims[j]);
          *used |= LABEL_BIT (terms[i].labels.dims[j]);
        }
      take_diagonals (call, &terms[i]);
    }
}

static void
lower_einsum (TfgOnnxCall *call)
{
  g_auto (GStrv) sides = g_strsplit (tfg_onnx_get_text (call, "equation", ""), "->", 2);
  g_autofree Term *terms = g_new0 (Term, call->n_inputs);
  g_autofree guint64 *needed = g_new0 (guint64, call->n_inputs);
  guint64 used = 0, repeated = 0;
  TfgShape output = { 0 };

  parse_inputs (call, sides[0] != NULL ? sides[0] : "", terms, &used, &repeated);
  if (g_strv_length (sides) == 2)
    output = parse_term (call, sides[1], __builtin_popcountll (used & ELLIPSIS_BITS));
  else
    {
      append_set (call, &output, used & ELLIPSIS_BITS);
      append_set (call, &output, used & ~repeated & ~ELLIPSIS_BITS);
    }
  if ((get_set (&output) & ~used) != 0 || __builtin_popcountll (get_set (&output)) != output.ndim)
    refuse_equation (call);

  needed[call->n_inputs - 1] = get_set (&output);
  for (guint i = call->n_inputs - 1; i > 0; i--)
    needed[i - 1] = needed[i] | get_set (&terms[i].labels);
  for (guint i = 1; i < call->n_inputs && call->error == NULL; i++)
    terms[0] = contract (call, terms[0], terms[i], needed[i]);

  sum_out (call, &terms[0], get_set (&output));
  call->outputs[0] = tfg_onnx_cast (call, arrange (call, &terms[0], output), call->dtype);
}

const TfgOnnxOp tfg_onnx_einsum_ops[] = {
  { "Einsum", lower_einsum, 1, TFG_ONNX_ANY, "equation", .widens = TRUE },
  { NULL },
};
