/* Writes the source of a resident kernel that knows its plan: see kernels/cuda/known.cuh. */
#include <limits.h>
#include <stdlib.h>

#include "format/base/memory.h"
#include "runtime/cuda/common/compiler.h"
#include "runtime/cuda/resident/resident.h"

/* Any word that is no small integer stays unknown. */
enum { VARIES = INT_MAX };

/* Leaves in `common` only those words that `tile` has too. */
static void keep_common(struct owned_tile *common, const struct owned_tile *tile)
{
    int32_t kept[sizeof *tile / sizeof(int32_t)], words[COUNT_OF(kept)];
    memcpy(kept, common, sizeof kept);
    memcpy(words, tile, sizeof words);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        kept[i] = kept[i] == words[i] ? kept[i] : VARIES;
    memcpy(common, kept, sizeof kept);
}

static enum role role_of(const struct owned_tile *tile)
{
    return !tile->spread ? NOT_SPREAD : tile->input.parts ? SPREAD_LATER : SPREAD_FIRST;
}

/* X(kind, role, parts of the input, parts of the gradient, what all tiles of the kind share) */
static void put_tiles(struct byte_writer *source, const struct owned_tile *tiles, size_t count)
{
    int kinds = 0;
    snni_put_format(source, "#define KNOWN_KINDS(X)");
    for (const struct owned_tile *first = tiles; first < tiles + count; first++) {
        if (first->kind < kinds)
            continue;
        struct owned_tile common = *first;
        for (const struct owned_tile *tile = first; tile < tiles + count; tile++)
            if (tile->kind == first->kind)
                keep_common(&common, tile);
        snni_put_format(source, " X(%d, %d, %d, %d, ", kinds++, role_of(first), first->input.parts,
                        first->gradient.parts);
        snni_put_known(source, &common, sizeof common);
        snni_put_format(source, ")");
    }
    snni_put_format(source, "\n");
}

/* Whether they are a head, and the parts of their input; and their operations. */
static void put_workers(struct byte_writer *source, const struct dataflow_launch *launch)
{
    snni_put_format(source, "#define KNOWN_WORKERS %d, %d\n#define KNOWN_OPS ", launch->head,
                    launch->input.parts);
    snni_put_row_ops(source, &launch->rows);
    snni_put_format(source, "\n");
}

static void put_source(struct byte_writer *source, const struct plan *plan, struct launch *launch,
                       struct owned_tile *tiles, size_t count)
{
    const struct site site = {plan, &plan->train, .arena = UNKNOWN_ARENA};
    const bool clustered = state_of(plan)->clustered;
    snni_resident_launch(&site, launch, tiles);
    ARGUMENTS_OF(launch, struct resident_common)->steps = VARIES;
    snni_put_format(source, "#define KNOWN_LAUNCH ");
    snni_put_known(source, launch->arguments,
                   clustered ? sizeof(struct cluster_launch) : sizeof(struct dataflow_launch));
    snni_put_format(source, "\n");
    if (clustered) {
        snni_put_format(source, "#define KNOWN_CLASS(X) X(%u, %u)\n", snni_cluster_inputs(plan),
                        plan->layers[2].fan_out);
    } else {
        put_workers(source, ARGUMENTS_OF(launch, struct dataflow_launch));
        put_tiles(source, tiles, count);
    }
    snni_put_format(source, "#include \"kernels/cuda/resident/%s.cu\"\n", clustered ? "cluster" : "dataflow");
}

void snni_resident_source(const struct plan *plan, struct byte_writer *source, enum cuda_kernel *kernels)
{
    const size_t count = plan->scratch[OWNED_TILES].bytes / sizeof(struct owned_tile);
    struct owned_tile *tiles = snni_allocate(count, sizeof *tiles);
    struct launch launch = {0};
    if (tiles)
        put_source(source, plan, &launch, tiles, count);
    else
        source->failed = true;
    free(tiles);
    kernels[WHOLE_STEPS] = launch.kernel;
}
