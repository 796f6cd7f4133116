/* Lowering and fusion: the operations that graphs become. */
#include <stdio.h>

#include "format/base/numeric.h"
#include "runtime/plan/passes.h"
#include "tests/plan/checks.h"
#include "tests/support/test.h"

static struct plan plan;

static void lower(const struct graph *graph, struct request request)
{
    plan.request = request;
    snni_lower(graph, &plan);
    if (request.settings.fuse) {
        snni_fuse(&plan.train);
        snni_fuse(&plan.infer);
        snni_fuse_updates(&plan.train);
    }
    check_program(&plan, &plan.train);
    check_program(&plan, &plan.infer);
}

/* Each operation as its kind, its layer and what has been folded into it: "dense1+relu+dropout". */
static const char *listing(const struct program *program)
{
    static const char *const kinds[OP_KINDS] = {[OP_GATHER] = "gather",
                                                [OP_DENSE] = "dense",
                                                [OP_POINTWISE] = "apply",
                                                [OP_ADD] = "add",
                                                [OP_NORM] = "norm",
                                                [OP_SOFTMAX] = "softmax",
                                                [OP_LOSS] = "loss",
                                                [OP_DENSE_BACK] = "back",
                                                [OP_POINTWISE_BACK] = "gate",
                                                [OP_NORM_BACK] = "norm_back",
                                                [OP_SOFTMAX_BACK] = "softmax_back",
                                                [OP_GRADIENT] = "gradient",
                                                [OP_UPDATE] = "update"};
    static const char *const gates[] = {"", "+derivative", "+positive"};
    static char text[1024];
    FILE *out = fmemopen(text, sizeof text, "w");
    ck_assert_ptr_nonnull(out);
    for (const struct op *op = program->ops; op < program->ops + program->op_count; op++) {
        fprintf(out, "%s%s%.0d", op > program->ops ? " " : "", kinds[op->kind], op->layer);
        if (op->pointwise.activation != SNN_IDENTITY)
            fprintf(out, "+%s", snni_activation_name(op->pointwise.activation));
        fprintf(out, "%s%s%s%s", op->pointwise.dropout > 0 ? "+dropout" : "", op->saved ? "+save" : "",
                gates[op->backward], op->updates ? "+update" : "");
    }
    fputc('\0', out);
    fclose(out);
    return text;
}

static struct shape classifier(void)
{
    return chain_shape((const uint32_t[]){8, 6, 3, 0}, 4, SNN_LOSS_CROSS_ENTROPY, SNN_SGD);
}

TEST(a_plain_step_has_an_operation_for_each_thing_to_do)
{
    const struct shape shape = classifier();
    struct request request = request_of(&shape);
    request.settings.fuse = false;
    lower(&shape.graph, request);
    ck_assert_str_eq(listing(&plan.train), "gather dense1 apply+relu+save dense2 loss back2 gate+derivative "
                                           "gradient1 gradient2 update1 update2");
    ck_assert_str_eq(listing(&plan.infer), "gather dense1 apply+relu dense2 loss softmax");
}
END_TEST

TEST(a_frozen_layer_has_no_gradient_and_nothing_goes_back_below_the_lowest_that_learns)
{
    struct shape shape = chain_shape((const uint32_t[]){8, 6, 5, 3, 0}, 4, SNN_LOSS_MSE, SNN_SGD);
    shape.graph.nodes[1].frozen = shape.graph.nodes[5].frozen = true;
    lower(&shape.graph, request_of(&shape));
    ck_assert_str_eq(listing(&plan.train),
                     "gather dense1+relu dense2+relu dense3 loss back3+positive gradient2+update");
}
END_TEST

TEST(fusion_leaves_products_and_the_loss)
{
    const struct shape shape = classifier();
    lower(&shape.graph, request_of(&shape));
    ck_assert_str_eq(listing(&plan.train),
                     "gather dense1+relu dense2 loss back2+positive gradient1+update gradient2+update");
    ck_assert_str_eq(listing(&plan.infer), "gather dense1+relu dense2 loss softmax");
}
END_TEST

TEST(only_cross_entropy_takes_a_last_softmax_into_the_loss)
{
    struct shape shape = classifier();
    shape.loss = SNN_LOSS_MSE;
    lower(&shape.graph, request_of(&shape));
    ck_assert_ptr_nonnull(strstr(listing(&plan.train), "dense2 softmax loss softmax_back back2"));
}
END_TEST

TEST(a_request_gets_only_the_programs_that_it_asks_for)
{
    const struct shape shape = classifier();
    lower(&shape.graph, (struct request){.infer_rows = 5, .settings.fuse = true});
    ck_assert_str_eq(listing(&plan.train), "");
    ck_assert_str_eq(listing(&plan.infer), "gather dense1+relu dense2 softmax");
    lower(&shape.graph, (struct request){.batch = 5, .loss = SNN_LOSS_MSE});
    ck_assert_str_eq(listing(&plan.infer), "");
}
END_TEST

TEST(a_manual_step_goes_from_the_outputs_back_to_the_inputs)
{
    const struct shape shape = classifier();
    lower(&shape.graph, (struct request){.batch = 4, .manual = true, .settings.fuse = true});
    ck_assert_ptr_nonnull(
        strstr(listing(&plan.train), "softmax loss softmax_back back2+positive back1 gradient1"));
    ck_assert_uint_eq(plan.train.values[plan.train.output].width, 3);
    ck_assert_uint_eq(plan.train.values[plan.train.input_gradient].width, 8);
}
END_TEST

TEST_EACH(dropout_joins_its_activation_and_is_gone_from_inference, 2)
{
    struct shape shape = {.loss = SNN_LOSS_MSE, .batch = 4};
    graph_chain(&shape.graph, (const uint32_t[]){8, 6, 0}, SNN_IDENTITY);
    graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = _i ? SNN_TANH : SNN_RELU;
    graph_append(&shape.graph, NODE_DROPOUT, 0)->constant = 0.75F;
    graph_append(&shape.graph, NODE_DENSE, 1);
    lower(&shape.graph, request_of(&shape));
    ck_assert_ptr_nonnull(
        strstr(listing(&plan.train), _i ? "dense1+tanh+dropout+save dense2 loss back2+derivative "
                                        : "dense1+relu+dropout dense2 loss back2+positive "));
    ck_assert_ptr_null(strstr(listing(&plan.infer), "dropout"));
    ck_assert_uint_eq(plan.train.ops[1].pointwise.salt, 3);
    ck_assert(_i || plan.train.ops[4].constant == 4);
}
END_TEST

/* dense1 feeds both the ReLU and the sum, so its value must exist, and its gradient is a sum too. */
TEST(a_value_with_two_readers_is_not_fused_away)
{
    struct shape shape = {.loss = SNN_LOSS_MSE, .batch = 4};
    graph_chain(&shape.graph, (const uint32_t[]){8, 6, 6, 0}, SNN_RELU);
    graph_append(&shape.graph, NODE_ADD, 0)->inputs[1] = 1;
    lower(&shape.graph, request_of(&shape));
    ck_assert_str_eq(listing(&plan.train), "gather dense1 apply+relu dense2 add loss back2+positive add "
                                           "gradient1+update gradient2+update");
}
END_TEST

TEST(nothing_goes_back_past_the_first_layer_that_learns)
{
    struct shape shape = {.loss = SNN_LOSS_MSE, .batch = 4};
    graph_append(&shape.graph, NODE_INPUT, 8);
    graph_append(&shape.graph, NODE_DROPOUT, 0)->constant = 0.5F;
    graph_append(&shape.graph, NODE_LAYER_NORM, 0);
    graph_append(&shape.graph, NODE_DENSE, 2)->biased = false;
    lower(&shape.graph, request_of(&shape));
    ck_assert_str_eq(listing(&plan.train),
                     "gather apply+dropout norm1+save dense2 loss back2 gradient1+update gradient2+update");
    ck_assert_uint_eq(plan.layers[2].source, 16);
}
END_TEST

TEST_EACH(random_graphs_become_sound_programs, 4)
{
    for (uint32_t seed = 0; seed < 500; seed++) {
        const struct shape shape = random_shape(seed);
        struct request request = request_of(&shape);
        request.settings.fuse = _i % 2;
        request.manual = _i / 2;
        request.loss = request.manual ? SNN_LOSS_AUTO : request.loss;
        lower(&shape.graph, request);
    }
}
END_TEST

/* An add of a node to itself, and a norm, lower to the most operations and values. Fourier features come
 * once. */
TEST_EACH(the_longest_graph_of_each_kind_fits_a_program, NODE_ADD)
{
    struct graph graph = {0};
    graph_append(&graph, NODE_INPUT, 4);
    while (graph.count < MAX_NODES) {
        struct node *node = graph_append(&graph, (enum node_kind)(_i + 1), 0);
        node->inputs[1] = node->inputs[0];
        node->constant = 0.5F;
    }
    lower(&graph, (struct request){.batch = 1, .infer_rows = 1, .manual = true});
    ck_assert_uint_gt(plan.train.op_count, MAX_NODES);
}
END_TEST
