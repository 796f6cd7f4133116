/* A model in memory: what a .snn file holds. */
#ifndef SNN_FORMAT_MODEL_MODEL_H
#define SNN_FORMAT_MODEL_MODEL_H

#include "format/model/member.h"
#include "format/model/schema.h"

struct file_lock;

struct layer_name {
    char text[48];
};

/* The records of a model's members as those of one run, for the calls that hand out pointers to them. */
struct summary {
    snn_progress best, *history;
    uint32_t count;
};

/* A model may average several networks, its members. The first is its own, and each of the others is a model
 * of one network, so that what serves a plain model serves a member. All take the same columns and answer the
 * same question. Their input stages, target scales, graphs, recipes, tensors and checkpoints differ. */
struct snn_model {
    struct schema schema; /* its columns, and the input stage of its network */
    struct member member; /* its network */
    snn_model *others;    /* [other_count]: their `schema.columns` is NULL, as the first has the names */
    uint32_t other_count;
    struct summary summary; /* only with members */

    /* By node; empty where none was given. They stay out of the graph, which a predictor keeps on its stack.
     */
    struct layer_name layer_names[MAX_NODES];

    bool auto_inputs, auto_outputs; /* the data decides these widths */
    uint32_t declared_inputs;       /* source columns that a .net file asks for; 0 if any number will do */
    bool imported;                  /* never rescaled, and never given new weights unasked */
    bool weights_given;             /* imported, set by the caller, or trained and stripped: not redrawn */
    uint32_t source_crc32;          /* of the .net text or the file it was made from */
    const struct file_lock *lock;   /* on the file that it is trained in, which it may replace; or NULL */
};

static inline uint32_t member_count(const snn_model *model)
{
    return 1 + model->other_count;
}

/* The model whose `schema` and `member` are those of a member, counted from 0. It is as const as `model`. */
static inline snn_model *member_at(const snn_model *model, size_t index)
{
    return index ? &model->others[index - 1] : (snn_model *)model;
}

/* Its weights are only what its seed gave it, so nothing is lost by changing it. */
static inline bool is_untrained(const snn_model *model)
{
    return !model->member.checkpoint && !model->member.stepped && !model->weights_given && !model->imported;
}

/* An empty model with the default recipe, to be given a graph. */
snn_status snni_model_new(snn_model **model);

/* Gives a model of one network `count` members in all. The new ones are empty. */
snn_status snni_model_add_members(snn_model *model, uint32_t count);

/* Fails for a model with members. `what` needs one network: "the export to safetensors". */
snn_status snni_model_need_one_network(const snn_model *model, const char *what);

/* snni_member_fetch() and snni_member_recall() for every member. */
snn_status snni_model_fetch(const snn_model *model, bool whole);
snn_status snni_model_recall(snn_model *model);

/* For a caller that returns no status. If queued steps have diverged, the next fetch fails in its place. */
void snni_model_try_fetch(const snn_model *model, bool whole);

/* Ends a call that makes a model: after a failure, frees it and leaves NULL. Returns `status`. */
snn_status snni_model_deliver(snn_status status, snn_model **model);

/* A node's name as it is described: its own, or else one made of its number, such as "h3". The name on a line
 * such as "code: dense 8 relu" is that of the line's last node. */
struct layer_name snni_layer_name(const snn_model *model, uint32_t node);
snn_status snni_layer_find(const snn_model *model, const char *name, uint32_t *node);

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
    struct input_stage stage;     /* of a file's bytes, it has its counts but no `ops` */
    const struct feature *stored; /* which are these, for snni_features_read(); else NULL */
    size_t packed_size; /* of the tables of a file's stage, if they are for snni_stage_unpack(); else 0 */
    const struct target_scale *target_scales; /* one for each output, or NULL */
    bool coded; /* `weights` are a file's, in which int8 nodes have scales and codes: see struct stored_layer
                 */
};

struct model_view snni_view_of(const struct graph *graph, const float *weights, const struct schema *schema);

#define NO_WEIGHTS_YET "the model has no weights yet: it has a width of auto, which training settles"

/* Fails while a width is open. */
snn_status snni_model_view(const snn_model *model, struct model_view *view);

/* The members of a model, or of the bytes of a file, one after the other and without the heap. */
struct member_views {
    /* Leaves `view` alone after the last. Being a pointer, it lets the linker drop what models in memory
     * need. */
    snn_status (*view_next)(struct member_views *views, struct model_view *view);
    const snn_model *model;
    struct container file, part;
    size_t next;
    struct graph graph; /* of the latest view of a file */
};

/* The second checks the bytes, which views then point into. */
void snni_views_of_model(const snn_model *model, struct member_views *views);
snn_status snni_views_of_bytes(const void *bytes, size_t size, struct member_views *views);

/* After the last, the view has no graph, and the next call starts again. */
snn_status snni_next_view(struct member_views *views, struct model_view *view);

#endif
