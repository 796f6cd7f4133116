/* A model in memory: what a .snn file holds. */
#ifndef SNN_FORMAT_MODEL_MODEL_H
#define SNN_FORMAT_MODEL_MODEL_H

#include "format/model/graph.h"
#include "format/model/schema.h"
#include "format/model/settings.h"

struct checkpoint;
struct file_lock;

struct snn_model {
    struct graph graph;
    bool auto_inputs, auto_outputs; /* the data decides these widths */
    bool imported;                  /* never rescaled, and never given new weights unasked */
    bool weights_given;    /* imported, set by the caller, or trained and stripped: not to be redrawn */
    uint32_t source_crc32; /* of the .net text or the file it was made from */
    float *weights;        /* those that predictions use; NULL while a width is open */
    struct schema schema;
    struct recipe recipe;
    struct checkpoint *checkpoint; /* NULL before training, and once stripped */
    uint32_t declared_inputs;      /* source columns that a .net file asks for; 0 if any number will do */
    const struct file_lock *lock;  /* borrowed from its trainer: snn_model_save() may replace that file */
};

/* An empty model with the default recipe, to be given a graph. */
snn_status snni_model_new(snn_model **model);

/* Resizes the graph as snni_graph_resize() does, checks it, and draws new weights from the recipe's seed. A
 * model with a width still open gets none. After a failure the model is as it was. */
snn_status snni_model_initialise(snn_model *model, uint32_t inputs, uint32_t outputs);

/* What a prediction needs, borrowed from a model or from the bytes of a file. */
struct model_view {
    const struct graph *graph;
    const float *weights;
    uint32_t column_count;
    const struct feature *features;           /* one for each input of the graph, or NULL */
    const struct target_scale *target_scales; /* one for each output, or NULL */
};

/* Fails while a width is open. */
snn_status snni_model_view(const snn_model *model, struct model_view *view);

/* Checks the bytes of a .snn file and points into them, without the heap. The graph goes into `graph`. */
snn_status snni_model_view_bytes(const void *bytes, size_t size, struct graph *graph,
                                 struct model_view *view);

#endif
