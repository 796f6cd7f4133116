/* One rule from a dataset's size to a network and a recipe. docs/training.md has its scores. */
#include "runtime/train/defaults.h"

#include <string.h>

#include "format/base/numeric.h"
#include "runtime/train/input/targets.h"

/* A run is about this many steps: enough to anneal on 60,000 images, and seconds on a CPU. */
enum { RUN_STEPS = 12000, MIN_EPOCHS = 10 };

/* A small table is only learnt by heart after this many epochs, unless they are too few steps to learn at
 * all. */
enum { MAX_EPOCHS = 100, MIN_RUN_STEPS = 400 };

/* Weight decay is a prior, which counts for more the fewer the rows: this many, divided by them. */
static const double DECAY_ROWS = 500, MIN_DECAY = 0.01, MAX_DECAY = 0.5;

/* Small tables get small batches, so that an epoch still has some steps; large ones keep the run short. */
enum { MIN_BATCH = 32, USUAL_BATCH = 128, MAX_BATCH = 1024, MIN_EPOCH_STEPS = 32, MAX_EPOCH_STEPS = 4096 };

/* With fewer rows, a holdout costs more than its verdict is worth. */
enum { MIN_ROWS_TO_HOLD_OUT = 50 };

static uint32_t default_batch(size_t rows)
{
    size_t batch = USUAL_BATCH;
    while (batch > MIN_BATCH && rows / batch < MIN_EPOCH_STEPS)
        batch /= 2;
    while (batch < MAX_BATCH && rows / batch > MAX_EPOCH_STEPS)
        batch *= 2;
    return (uint32_t)batch;
}

/* Each default that depends on another setting follows what the user gave for that. */
static void default_recipe(size_t rows, const snn_settings *settings, struct recipe *recipe)
{
    recipe->optimizer = SNN_ADAMW;
    recipe->schedule = SCHEDULE_COSINE;
    recipe->batch = default_batch(rows);
    recipe->holdout = rows >= MIN_ROWS_TO_HOLD_OUT ? 0.1 : 0;
    snni_recipe_apply(recipe, settings);

    recipe->lr = snni_optimizer_type(recipe->optimizer)->rate;
    const double decay = fmin(fmax(round(100 * DECAY_ROWS / (double)rows) / 100, MIN_DECAY), MAX_DECAY);
    recipe->weight_decay = snni_optimizer_type(recipe->optimizer)->decouples_decay ? decay : 0;
    const size_t epoch_steps = divide_up(rows - (size_t)(recipe->holdout * (double)rows), recipe->batch);
    const size_t most = larger(MAX_EPOCHS, MIN_RUN_STEPS / epoch_steps);
    recipe->epochs = (uint32_t)larger(MIN_EPOCHS, smaller(most, divide_up(RUN_STEPS, epoch_steps)));
    recipe->patience = recipe->holdout > 0 ? (uint32_t)larger(10, recipe->epochs / 2) : 0;
    snni_recipe_apply(recipe, settings);
}

void snni_shape_apply(struct shape_settings *shape, const snn_settings *settings)
{
    if (snni_setting_given(settings, "hidden"))
        shape->hidden = settings->shape.hidden;
    if (snni_setting_given(settings, "activation"))
        shape->activation = settings->shape.activation;
    if (snni_setting_given(settings, "dropout"))
        shape->dropout = settings->shape.dropout;
}

void snni_shape_graph(const struct shape_settings *shape, snn_task task, snn_loss loss, struct graph *graph)
{
    snni_graph_begin(graph, 0);
    uint32_t at = 0;
    for (uint32_t i = 0; i < shape->hidden.count; i++) {
        at =
            snni_graph_activation(graph, snni_graph_dense(graph, at, shape->hidden.at[i]), shape->activation);
        if (shape->dropout > 0)
            at = snni_graph_dropout(graph, at, (float)shape->dropout);
    }
    at = snni_graph_dense(graph, at, 0);
    const enum link_function link = snni_loss_type(loss)->link;
    if (link == LINK_SIGMOID)
        snni_graph_activation(graph, at, SNN_SIGMOID);
    else if (link == LINK_SOFTMAX || task == SNN_TASK_CLASSIFY)
        snni_graph_softmax(graph, at);
}

struct shape_settings snni_graph_shape(const struct graph *graph)
{
    struct shape_settings shape = {.activation = SNN_IDENTITY};
    const struct node *end = &graph->nodes[snni_graph_last_dense(graph)];
    for (const struct node *node = graph->nodes; node < end; node++) {
        if (node_is_dense(node) && shape.hidden.count < MAX_HIDDEN_LAYERS)
            shape.hidden.at[shape.hidden.count++] = node->width;
        else if (node->activation != SNN_IDENTITY)
            shape.activation = node->activation;
        else if (node_type(node)->training_only)
            shape.dropout = node->constant;
    }
    return shape;
}

bool snni_graph_is_plain(const struct graph *graph)
{
    const struct node *end = &graph->nodes[snni_graph_last_dense(graph)];
    for (const struct node *node = graph->nodes + 1; node < end; node++)
        if (!node_is_dense(node) && node_type(node)->forward.kind != OP_POINTWISE)
            return false;
    return snni_graph_shape(graph).hidden.count > 0;
}

const char *snni_shape_difference(const struct graph *graph, const snn_settings *settings)
{
    const struct shape_settings own = snni_graph_shape(graph), *asked = &settings->shape;
    if (snni_setting_given(settings, "hidden")) {
        if (memcmp(&own.hidden, &asked->hidden, sizeof own.hidden) != 0)
            return "hidden";
        if (own.hidden.count == 0) /* which leaves the others nothing to say */
            return NULL;
    }
    bool activation_differs = own.hidden.count && own.activation != asked->activation;
    bool dropout_differs = own.dropout != (float)asked->dropout;
    const struct node *end = &graph->nodes[snni_graph_last_dense(graph)];
    for (const struct node *node = graph->nodes; node < end; node++) {
        activation_differs |= node->activation != SNN_IDENTITY && node->activation != asked->activation;
        dropout_differs |= node_type(node)->training_only && node->constant != (float)asked->dropout;
    }
    if (activation_differs && snni_setting_given(settings, "activation"))
        return "activation";
    return dropout_differs && snni_setting_given(settings, "dropout") ? "dropout" : NULL;
}

snn_status snni_default_model(const snn_dataset *data, const snn_settings *settings, snn_model **model)
{
    TRY(snni_model_new(model));
    TRY(snni_default_loss(data, settings, &(*model)->member.recipe.loss));
    default_recipe(snn_dataset_rows(data), settings, &(*model)->member.recipe);
    struct shape_settings shape = {.hidden = {2, {256, 128}}, .activation = SNN_RELU, .dropout = 0.1};
    snni_shape_apply(&shape, settings);
    snni_shape_graph(&shape, snn_dataset_task(data), (*model)->member.recipe.loss, &(*model)->member.graph);
    (*model)->auto_inputs = (*model)->auto_outputs = true;
    return SNN_OK;
}
