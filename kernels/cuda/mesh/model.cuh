/* The block's copy of its model. A specialized kernel knows all of it but the addresses, the floats and the
 * jobs, and has each layer's code on its own. */
#ifndef SNN_KERNELS_CUDA_MESH_MODEL_CUH
#define SNN_KERNELS_CUDA_MESH_MODEL_CUH

#include "kernels/cuda/known.cuh"
#include "kernels/cuda/mesh/launches.h"

DEVICE const mesh_model &stored_model()
{
    return *reinterpret_cast<const mesh_model *>(shared_memory());
}

#ifdef KNOWN_LAUNCH

DEVICE mesh_header own_model()
{
    return with_known(KNOWN_HEADER{}, stored_model().header);
}

DEVICE mesh_layer layer_at(int at)
{
#define LAYER(number, ...) \
    if (at == number)      \
        return with_known(__VA_ARGS__{}, stored_model().layers[number]);
    KNOWN_LAYERS(LAYER)
    return {};
}

template <int NUMBER> struct constant {
    constexpr operator int() const
    {
        return NUMBER;
    }
};

/* Calls visit(0), visit(1) and so on, once for each layer but the last `spared`. */
template <class Visit> DEVICE void count_layers(int spared, Visit visit)
{
#define VISIT(number, ...)                         \
    if (number < own_model().layer_count - spared) \
        visit(constant<number>{});
    KNOWN_LAYERS(VISIT)
}

#else

DEVICE const mesh_header &own_model()
{
    return stored_model().header;
}

DEVICE const mesh_layer &layer_at(int at)
{
    return stored_model().layers[at];
}

template <class Visit> DEVICE void count_layers(int spared, Visit visit)
{
    const int count = own_model().layer_count - spared;
    NO_UNROLL
    for (int at = 0; at < count; at++)
        visit(at);
}

#endif

#endif
