/* Writes the source of a kernel for each stage of a staged plan: see kernels/cuda/known.cuh. */
#include <limits.h>

#include "runtime/cuda/common/compiler.h"
#include "runtime/cuda/staged/tiling.h"

void snni_put_row_ops(struct byte_writer *source, const struct rows_launch *list)
{
    snni_put_format(source, "%d", list->rows > 4 ? 2 : 1);
    for (int i = 0; i < list->op_count; i++)
        snni_put_format(source, ", %d", list->ops[i].kind);
}

static void put_rows(struct byte_writer *source, const struct tiled_kernel *tiled, const void *launch)
{
    (void)tiled;
    snni_put_format(source, "take_rows_through<");
    snni_put_row_ops(source, launch);
    snni_put_format(source, ">");
}

static void put_matmul(struct byte_writer *source, const struct tiled_kernel *tiled, const void *launch)
{
    (void)launch;
    snni_put_format(source, "dense_layer<%u, %u>", tiled->rows, tiled->columns);
}

static void put_update(struct byte_writer *source, const struct tiled_kernel *tiled, const void *launch)
{
    const int *ends = ((const struct update_launch *)launch)->ends;
    snni_put_format(source, "update_layers<%u, %u", tiled->rows, tiled->columns);
    for (int job = 0; job < MAX_JOBS && ends[job] != INT_MAX; job++)
        snni_put_format(source, ", %d", job);
    snni_put_format(source, ">");
}

/* The other kernels gain nothing. */
static const struct form {
    const char *name, *type;
    size_t bytes;
    void (*put_function)(struct byte_writer *source, const struct tiled_kernel *tiled, const void *launch);
} forms[CUDA_KERNEL_COUNT] = {
#define FORM(kernel, type, put) [KERNEL_##kernel] = {#kernel, #type, sizeof(struct type), put}
    FORM(run_4_rows, rows_launch, put_rows),       FORM(run_8_rows, rows_launch, put_rows),
    FORM(matmul_16x16, matmul_launch, put_matmul), FORM(update_16x16, update_launch, put_update),
    FORM(matmul_32x32, matmul_launch, put_matmul), FORM(update_32x32, update_launch, put_update),
    FORM(matmul_16x48, matmul_launch, put_matmul), FORM(update_16x48, update_launch, put_update),
#undef FORM
};

void snni_staged_source(const struct plan *plan, struct byte_writer *source, enum cuda_kernel *kernels)
{
    const struct site site = {plan, &plan->train, .arena = UNKNOWN_ARENA};
    snni_put_format(source, "#define KNOWN_LAUNCH known<>\n"
                            "#include \"kernels/cuda/staged/rows.cuh\"\n"
                            "#include \"kernels/cuda/staged/update.cuh\"\n");
    for (uint32_t stage = 1; stage < smaller(plan->train.stage_count, SPECIALIZED_STAGES); stage++) {
        struct launch launch = {0};
        snni_staged_launch(&site, &plan->train.stages[stage], &launch);
        const struct form *form = &forms[launch.kernel];
        if (!form->name)
            continue;
        kernels[stage] = launch.kernel;
        const struct tiled_kernel *tiled = snni_tiled_kernel(launch.kernel);
        const int sharing =
            !tiled || has_few_registers(tiled) ? 2 : 1; /* blocks that need registers on one multiprocessor */
        snni_put_format(source, "KERNEL(%s" OF_STAGE ", %s, %d * BLOCK_THREADS) {\n", form->name, stage,
                        form->type, sharing);
        snni_put_format(source, "known_below(thread_index(), BLOCK_THREADS);\n");
        form->put_function(source, tiled, launch.arguments);
        snni_put_format(source, "(with_known(");
        snni_put_known(source, launch.arguments, form->bytes);
        snni_put_format(source, "{}, launch)); }\n");
    }
}
