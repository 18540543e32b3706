#include "config.h"

#include "tfg-cpu-convolution-private.h"

/* With fewer input channels, oneDNN's loops are too short and its blocks of channels mostly empty.
 */
#define FEW_CHANNELS 8

static gboolean
is_tiny (const TfgWindow *window)
{
  double n_products =
      (double) (window->batch * window->out_channels * tfg_volume (window->output)) *
      (double) tfg_window_weight_steps (window).image;

  return n_products <= TFG_TINY_CONVOLUTION || tfg_volume (window->input) == 0;
}

#if HAVE_ONEDNN
/* oneDNN rounds the input channels up to whole vectors. The direct method takes a line of a window
 * as one run, if the weight has its channels last, and is faster once that saves a tenth. */
static gboolean
suits_onednn (const TfgKernelCall *call, const TfgWindow *window)
{
  const TfgLinearVectors *vectors = tfg_linear_get_vectors (call);

  if (vectors == NULL || window->in_channels < FEW_CHANNELS)
    return FALSE;
  return window->groups > 1 || window->layout == TFG_LAYOUT_CHANNELS_FIRST ||
         tfg_round_to_blocks (window->in_channels, vectors->lanes) - window->in_channels <=
             window->in_channels / 10;
}
#endif

/* Leaves @done FALSE if the plain loops must serve. */
static gboolean
run_tuned (TfgKernelCall *call, const TfgConvolution *convolution, gboolean *done, GError **error)
{
  const TfgWindow *window = &convolution->window;
  const TfgMethod *methods[] = {
    &tfg_method_winograd,
    &tfg_method_pointwise,
#if HAVE_ONEDNN
    suits_onednn (call, window) ? &tfg_method_onednn : NULL,
#endif
    &tfg_method_direct,
  };

  *done = FALSE;
  if (tfg_linear_get_vectors (call) == NULL || is_tiny (window))
    return TRUE;

  if (!tfg_convolution_run_unfolded (call, convolution, done, error))
    return FALSE;
  for (guint i = 0; i < G_N_ELEMENTS (methods) && !*done; i++)
    if (methods[i] != NULL &&
        !tfg_convolution_run_in_pieces (call, convolution, methods[i], done, error))
      return FALSE;
  return TRUE;
}

static gboolean
run (TfgKernelCall *call, const TfgConvolution *convolution, GError **error)
{
  gboolean done;

  if (!run_tuned (call, convolution, &done, error))
    return FALSE;
  if (!done)
    tfg_convolution_run_plain (convolution);
  return TRUE;
}

static gconstpointer
get_bias (const TfgKernelCall *call)
{
  return call->n_inputs > TFG_AFFINE_BIAS ? call->inputs[TFG_AFFINE_BIAS].data : NULL;
}

gboolean
tfg_cpu_convolution (TfgKernelCall *call, GError **error)
{
  const TfgWindowParams *params = call->params;
  TfgConvolution convolution = {
    .dtype = call->outputs[0].dtype,
    .relu = params->activation == TFG_ACTIVATION_RELU,
    .x = call->inputs[TFG_AFFINE_X].data,
    .weight = call->inputs[TFG_AFFINE_WEIGHT].data,
    .bias = get_bias (call),
    .output = call->outputs[0].data,
  };

  tfg_window_init (&convolution.window, params, &call->inputs[TFG_AFFINE_X].shape,
                   &call->outputs[0].shape);
  return run (call, &convolution, error);
}

gboolean
tfg_cpu_deconvolution (TfgKernelCall *call, GError **error)
{
  const TfgWindowParams *params = call->params;
  TfgTensor *output = &call->outputs[0];
  TfgConvolution convolution = {
    .dtype = output->dtype,
    .backward = TRUE,
    .weight = call->inputs[TFG_AFFINE_WEIGHT].data,
    .gradient = call->inputs[TFG_AFFINE_X].data,
    .x_gradient = output->data,
  };

  tfg_window_init (&convolution.window, params, &output->shape, &call->inputs[TFG_AFFINE_X].shape);
  if (!run (call, &convolution, error))
    return FALSE;
  tfg_cpu_activate (call, output, tfg_layout_channel_axis (params->layout, output->shape.ndim),
                    get_bias (call), params->activation);
  return TRUE;
}

/* Takes the relu and the bias out of a backward pass. */
static gboolean
undo_activation (TfgKernelCall *call, TfgConvolution *convolution, GError **error)
{
  const TfgWindowParams *params = call->params;
  const TfgTensor *head = &call->inputs[TFG_BACKWARD_GRADIENT];
  TfgTensor inputs[] = { *head, call->inputs[TFG_BACKWARD_OUTPUT] };
  TfgTensor outputs[] = { { .dtype = head->dtype }, call->outputs[TFG_AFFINE_BIAS] };
  TfgBiasActivationParams step = {
    .activation = params->activation,
    .axis = tfg_layout_channel_axis (params->layout, head->shape.ndim),
    .bias_wanted = convolution->bias_gradient != NULL,
  };

  if (convolution->relu && head->size > 0)
    {
      outputs[0] = *head;
      outputs[0].data =
          tfg_kernel_call_get_temp (call, head->size * tfg_dtype_size (head->dtype), error);
      if (outputs[0].data == NULL)
        return FALSE;
      convolution->gradient = outputs[0].data;
    }
  return tfg_cpu_run_step (call, "bias_activation_backward", &step, inputs, G_N_ELEMENTS (inputs),
                           outputs, G_N_ELEMENTS (outputs), error);
}

static gpointer
get_if_wanted (const TfgKernelCall *call, guint output)
{
  return call->outputs[output].size > 0 ? call->outputs[output].data : NULL;
}

gboolean
tfg_cpu_convolution_backward (TfgKernelCall *call, GError **error)
{
  const TfgWindowParams *params = call->params;
  const TfgTensor *head = &call->inputs[TFG_BACKWARD_GRADIENT];
  gboolean done;
  TfgConvolution convolution = {
    .dtype = head->dtype,
    .backward = TRUE,
    .relu = params->activation == TFG_ACTIVATION_RELU,
    .x = call->inputs[TFG_BACKWARD_X].data,
    .weight = call->inputs[TFG_BACKWARD_WEIGHT].data,
    .output = call->inputs[TFG_BACKWARD_OUTPUT].data,
    .gradient = head->data,
    .x_gradient = get_if_wanted (call, TFG_AFFINE_X),
    .weight_gradient = get_if_wanted (call, TFG_AFFINE_WEIGHT),
    .bias_gradient = get_if_wanted (call, TFG_AFFINE_BIAS),
  };

  if (convolution.x_gradient == NULL && convolution.weight_gradient == NULL)
    return undo_activation (call, &convolution, error);

  tfg_window_init (&convolution.window, params, &params->x_shape, &head->shape);
  if (!run_tuned (call, &convolution, &done, error))
    return FALSE;
  if (done)
    return TRUE;

  if (!undo_activation (call, &convolution, error))
    return FALSE;
  tfg_convolution_run_plain (&convolution);
  return TRUE;
}
