/* Writes the source of a mesh kernel that knows its plan: see kernels/cuda/mesh/model.cuh. */
#include "runtime/cuda/common/compiler.h"
#include "runtime/cuda/mesh/mesh.h"

void snni_mesh_source(const struct plan *plan, struct byte_writer *source, enum cuda_kernel *kernels)
{
    const struct site site = {plan, &plan->train, .arena = UNKNOWN_ARENA};
    const struct mesh_shape shape = mesh_of(plan)->shape;
    const struct mesh_grid grid = grid_of(shape, NULL);
    struct mesh_network network;
    struct mesh_model model;
    snni_mesh_network(plan, &network);
    snni_mesh_model(&site, &network, shape, &model);

    snni_put_format(source, "#define KNOWN_NAME train_mesh_%d\n#define KNOWN_WARPS %d\n", shape.warps,
                    shape.warps);
    snni_put_format(source, "#define KNOWN_RANKS %d\n#define KNOWN_LAUNCH ", shape.ranks);
    snni_put_known(source, &grid, sizeof grid);
    snni_put_format(source, "\n#define KNOWN_HEADER ");
    snni_put_known(source, &model.header, sizeof model.header);
    snni_put_format(source, "\n#define KNOWN_LAYERS(X)");
    for (int at = 0; at < model.header.layer_count; at++) {
        snni_put_format(source, " X(%d, ", at);
        snni_put_known(source, &model.layers[at], sizeof model.layers[at]);
        snni_put_format(source, ")");
    }
    snni_put_format(source, "\n#include \"kernels/cuda/mesh/mesh_sm90a.cu\"\n");
    kernels[WHOLE_STEPS] = mesh_kernel(plan);
}
