/* Models from and to other frameworks, as ONNX or safetensors files.
 *
 * These calls are in libsnn_exchange.a, which is linked with libsnn.a, protobuf-c and Jansson. What they
 * assume or choose goes to the settings' notice function. */
#ifndef SNN_EXCHANGE_H
#define SNN_EXCHANGE_H

#include <snn.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A field that is NULL leaves the choice to snn. */
typedef struct snn_import_options {
    const char *select; /* ONNX: the output to compute, by name or by number from 1 */
    const char *layout; /* safetensors: "out-in" as PyTorch stores matrices, or "in-out" */
    const char *order;  /* safetensors: the layers' names from first to last, with commas between */
} snn_import_options;

/* Reads either kind of file, whatever its name. Of the settings it takes `task`, the recipe, and for
 * safetensors the `activation` between layers. `options` may be NULL. A network that snn cannot compute as
 * its source does is SNN_ERROR_UNSUPPORTED. */
SNN_API snn_status snn_import(const char *path, const snn_import_options *options,
                              const snn_settings *settings, snn_model **model);

/* Takes and returns what snn_predict() does. A classifier has a second output, its labels. */
SNN_API snn_status snn_export_onnx(const snn_model *model, const char *path, const snn_settings *settings);

/* The state of a torch.nn.Sequential, with the scaling folded into its first and last layers. */
SNN_API snn_status snn_export_safetensors(const snn_model *model, const char *path,
                                          const snn_settings *settings);

#ifdef __cplusplus
}
#endif

#endif
