/* What the recogniser of chains makes of networks that are written as text. */
#include "format/model/model.h"
#include "runtime/plan/gpu/chain.h"
#include "tests/plan/gpu/chips.h"
#include "tests/support/test.h"

enum { ANY = CHAIN_POINTWISE | CHAIN_NORM | CHAIN_SUM | CHAIN_REPEATS };

static struct plan plan;
static struct chain chain;

static void plan_net(const char *text, snn_loss loss)
{
    const struct device device = chip_called(H100);
    const struct request request = {
        .batch = 16, .infer_rows = 16, .loss = loss, .settings = snni_settings_or_defaults(NULL)->plan};
    snn_model *model = NULL;
    ASSERT_OK(snn_model_parse(text, &model));
    ASSERT_OK(snni_plan(&model->member.graph, &request, &device, &plan));
    snn_model_free(model);
}

TEST(activations_and_dropout_in_an_epilogue_are_no_features)
{
    plan_net("input 8\ndense 32 gelu\ndropout 0.1\ndense 3\nsoftmax\n", SNN_LOSS_CROSS_ENTROPY);
    ck_assert(snni_find_chain(&plan.train, 0, &chain));
    ck_assert(chain.block_count == 2 && chain.loss && !chain.link);
    ck_assert(snni_find_chain(&plan.infer, 0, &chain));
    ck_assert(chain.loss && chain.link && chain.link->kind == OP_SOFTMAX);
}
END_TEST

TEST(a_residual_block_names_its_norm_its_activation_and_what_it_adds)
{
    plan_net("input 8\na: dense 32 relu\ndense 32\nlayer_norm\nsilu\ndropout 0.1\nadd a\ndense 1\n",
             SNN_LOSS_MSE);
    ck_assert(!snni_find_chain(&plan.train, CHAIN_POINTWISE | CHAIN_NORM, &chain));
    ck_assert(snni_find_chain(&plan.train, CHAIN_POINTWISE | CHAIN_NORM | CHAIN_SUM, &chain));
    const struct chain_block *block = &chain.blocks[2];
    ck_assert_uint_eq(chain.block_count, 3);
    ck_assert(block->norm == block->first + 1 && block->pointwise == block->first + 2 &&
              block->sum == block->last);
    ck_assert(block->pointwise->pointwise.activation == SNN_SILU && block->pointwise->pointwise.dropout > 0);
    ck_assert(block->skip_block == 1 && block->skip == chain.blocks[1].last->out);
}
END_TEST

TEST(a_sum_may_add_a_value_from_before_a_norm_and_be_followed_by_one)
{
    plan_net("input 8\na: dense 32\nlayer_norm\ndense 64 relu\ndense 32\nadd a\nlayer_norm\ndense 1\n",
             SNN_LOSS_MSE);
    ck_assert(snni_find_chain(&plan.train, CHAIN_NORM | CHAIN_SUM, &chain));
    const struct chain_block *block = &chain.blocks[3];
    ck_assert(block->sum && block->norm == block->sum + 1);
    ck_assert(block->skip_block == 1 && block->skip == chain.blocks[1].first->out);
}
END_TEST

TEST(dropout_of_the_inputs_belongs_to_the_input_stage)
{
    plan_net("input 8\ndropout 0.2\ndense 1\n", SNN_LOSS_MSE);
    ck_assert(snni_find_chain(&plan.train, CHAIN_POINTWISE, &chain));
    ck_assert(chain.blocks[0].pointwise && chain.block_count == 1);
}
END_TEST

static const char *const others[] = {
    "input 8\nlayer_norm\n",
    "input 8\ndense 8\nsoftmax\ndense 1\n",
    "input 8\na: dense 4\ndense 4 from input\nadd a\n",
};

TEST_EACH(a_network_without_dense_layers_with_an_inner_softmax_or_with_branches_is_no_chain, COUNT_OF(others))
{
    plan_net(others[_i], SNN_LOSS_MSE);
    ck_assert(!snni_find_chain(&plan.train, ANY, &chain) && !snni_find_chain(&plan.infer, ANY, &chain));
}
END_TEST
