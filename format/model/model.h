/* A model in memory: what a .snn file holds. */
#ifndef SNN_FORMAT_MODEL_MODEL_H
#define SNN_FORMAT_MODEL_MODEL_H

#include "format/model/member.h"
#include "format/model/schema.h"

struct file_lock;

struct snn_model {
    struct schema schema; /* its columns */
    struct member member; /* its network */

    bool auto_inputs, auto_outputs; /* the data decides these widths */
    uint32_t declared_inputs;       /* source columns that a .net file asks for; 0 if any number will do */
    bool imported;                  /* never rescaled, and never given new weights unasked */
    bool weights_given;             /* imported, set by the caller, or trained and stripped: not redrawn */
    uint32_t source_crc32;          /* of the .net text or the file it was made from */
    const struct file_lock *lock;   /* on the file that it is trained in, which it may replace; or NULL */
};

/* Its weights are only what its seed gave it, so nothing is lost by changing it. */
static inline bool is_untrained(const snn_model *model)
{
    return !model->member.checkpoint && !model->member.stepped && !model->weights_given && !model->imported;
}

/* An empty model with the default recipe, to be given a graph. */
snn_status snni_model_new(snn_model **model);

/* Ends a call that makes a model: after a failure, frees it and leaves NULL. Returns `status`. */
snn_status snni_model_deliver(snn_status status, snn_model **model);

/* Resizes the graph as snni_graph_resize() does, checks it, and draws new weights from the recipe's seed. A
 * model with a width still open gets none. After a failure the model is as it was. */
snn_status snni_model_initialise(snn_model *model, uint32_t inputs, uint32_t outputs);

/* Makes a model from the bytes of the file at `path`, or of no file if that is NULL. */
snn_status snni_model_read(const void *bytes, size_t size, const char *path, snn_model **model);

/* Writes the .snn file, without taking its lock. `halves` stores fp16. */
snn_status snni_model_write(const snn_model *model, const char *path, bool halves);

/* What a prediction needs, borrowed from a model or from the bytes of a file. */
struct model_view {
    const struct graph *graph;
    const float *weights;
    struct input_stage stage;                 /* of a file's bytes, it has its counts but no `ops` */
    const struct feature *stored;             /* which are these, for snni_features_read(); else NULL */
    const struct target_scale *target_scales; /* one for each output, or NULL */
};

struct model_view snni_view_of(const struct graph *graph, const float *weights, const struct schema *schema);

#define NO_WEIGHTS_YET "the model has no weights yet: it has a width of auto, which training settles"

/* Fails while a width is open. */
snn_status snni_model_view(const snn_model *model, struct model_view *view);

/* Checks the bytes of a .snn file and points into them, without the heap. The graph goes into `graph`. */
snn_status snni_model_view_bytes(const void *bytes, size_t size, struct graph *graph,
                                 struct model_view *view);

#endif
