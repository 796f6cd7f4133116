/* Plans of the mesh strategy, on chips that are only described. */
#include "runtime/cuda/mesh/mesh.h"
#include "tests/plan/checks.h"
#include "tests/plan/gpu/chips.h"
#include "tests/support/test.h"

static struct plan plan;

static snn_status plan_for(const struct shape *shape, enum chip_name chip, uint32_t models,
                           const char *strategy, uint32_t variant)
{
    const struct device device = chip_called(chip);
    struct request request = request_of(shape);
    request.models = models;
    request.settings.variant = variant;
    snprintf(request.settings.strategy, sizeof request.settings.strategy, "%s", strategy);
    return snni_plan(&shape->graph, &request, &device, &plan);
}

static struct shape normed(uint32_t width, uint32_t outputs, uint32_t batch)
{
    struct shape shape = {.loss = SNN_LOSS_MSE, .optimizer = SNN_ADAM, .batch = batch};
    graph_append(&shape.graph, NODE_INPUT, 40);
    for (int block = 0; block < 2; block++) {
        graph_append(&shape.graph, NODE_DENSE, width);
        graph_append(&shape.graph, NODE_LAYER_NORM, 0)->constant = 1e-5F;
        graph_append(&shape.graph, NODE_ACTIVATION, 0)->activation = SNN_SILU;
    }
    graph_append(&shape.graph, NODE_DENSE, outputs);
    return shape;
}

TEST(networks_with_norms_and_small_groups_go_to_the_mesh)
{
    const struct shape shape = normed(256, 4, 128);
    ASSERT_OK(plan_for(&shape, H100, 1, "", 0));
    ck_assert_str_eq(plan.chosen.strategy, "mesh");

    const struct shape plain =
        chain_shape((const uint32_t[]){108, 256, 128, 2, 0}, 128, SNN_LOSS_MSE, SNN_ADAM);
    for (uint32_t models = 4; models <= 16; models *= 2) {
        ASSERT_OK(plan_for(&plain, H100, models, "", 0));
        ck_assert_str_eq(plan.chosen.strategy, "mesh");
        ck_assert_uint_ge(snni_meshes_at_once(&plan.device.gpu, mesh_of(&plan)->shape), models / 2);
    }
}
END_TEST

TEST(the_mesh_says_why_it_declines)
{
    struct shape shape = normed(64, 4, 64);
    ASSERT_FAILS(plan_for(&shape, RTX_3060, 1, "mesh", 0), SNN_ERROR_UNSUPPORTED, "Hopper");
    shape = normed(64, MESH_OUTPUTS + 1, 64);
    ASSERT_FAILS(plan_for(&shape, H100, 1, "mesh", 0), SNN_ERROR_UNSUPPORTED, "128 outputs");
    shape = normed(2048, 4, 64);
    ASSERT_FAILS(plan_for(&shape, H100, 1, "mesh", 0), SNN_ERROR_UNSUPPORTED, "do not fit");
    shape = normed(64, 4, 64);
    graph_append(&shape.graph, NODE_LAYER_NORM, 0)->constant = 1e-5F;
    ASSERT_FAILS(plan_for(&shape, H100, 1, "mesh", 0), SNN_ERROR_UNSUPPORTED, "chains");
}
END_TEST

/* An owner waits for every float of the gradient, so one that no job delivers would stall the launch. */
static void check_each_parameter_has_one_job(const struct mesh_model *model)
{
    static uint8_t deliveries[1 << 14]; /* for each quad that shared memory can hold */
    memset(deliveries, 0, sizeof deliveries);
    for (const struct mesh_layer *layer = model->layers; layer < model->layers + model->header.layer_count;
         layer++) {
        const struct tile_matmul *matmul = &layer->gradient;
        const struct tile_job *jobs = model->jobs + (matmul->jobs - (int)jobs_start(model)) / 2;
        for (int job = 0; job < matmul->count; job++)
            for (int quad = 0; quad < TILE_QUADS * (job < matmul->pairs ? 2 : 1); quad++)
                deliveries[jobs[job].out + quad / TILE_QUADS * matmul->out_next / 4 + quad % TILE_QUADS]++;
        jobs = model->jobs + (layer->vector_jobs - (int)jobs_start(model)) / 2;
        for (int quad = 0; quad < layer->vector_job_count * 4; quad++)
            deliveries[jobs[quad / 4].out + quad % 4]++;
    }
    int once = 0;
    while (deliveries[once] == 1)
        once++;
    ck_assert_int_eq(once, model->header.parameter_quads);
}

TEST_EACH(every_variant_fits_the_chip_and_covers_the_batch_and_the_parameters, 4)
{
    const struct shape shape =
        normed((const uint32_t[]){17, 100, 256, 400}[_i], 5, (const uint32_t[]){1000, 7, 200, 64}[_i]);
    static struct mesh_model model;
    struct mesh_network network;
    ASSERT_OK(plan_for(&shape, H100, 1, "mesh", 0));
    for (uint32_t variant = plan.chosen.variants; variant > 0; variant--) {
        if (plan_for(&shape, H100, 1, "mesh", variant) != SNN_OK)
            continue;
        const struct mesh_shape mesh = mesh_of(&plan)->shape;
        const struct site site = imagined_site(&plan, &plan.train);
        ck_assert(snni_mesh_network(&plan, &network));
        ck_assert_uint_le(snni_mesh_model(&site, &network, mesh, &model), plan.device.gpu.shared_bytes);
        ck_assert_int_le(mesh.replicas, plan.device.gpu.clusters_at_once[mesh.ranks]);
        const int rows = mesh.replicas * mesh.passes * mesh.row_tiles * GRAIN;
        ck_assert_int_ge(rows, (int)shape.batch);
        check_each_parameter_has_one_job(&model);
    }
}
END_TEST
