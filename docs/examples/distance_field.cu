/* Fits a hash grid to the signed distance from a torus. As in a renderer, the points are made on the GPU, and
 * the host only queues work. The loss is the program's own: it cares most for points near the surface.
 *
 *     nvcc distance_field.cu -I snn/runtime/include snn/build/lib/libsnn.a -lz */
#include <cuda_runtime.h>
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>

/* Both libraries return 0 for success. */
#define CHECK(call) check((int)(call), #call)

static void check(int error, const char *call)
{
    if (error) {
        fprintf(stderr, "%s failed with error %d. %s\n", call, error, snn_last_error());
        exit(1);
    }
}

enum { THREADS = 256, BLOCKS = 64, ROWS = THREADS * BLOCKS, STEPS = 300 };

static const char network[] = "input 3\n"
                              "hash_grid 8 2 15 4 1.5\n"
                              "dense 64 relu\n"
                              "dense 1\n"
                              "lr 0.01\n"
                              "epsilon 1e-15\n";

struct batch {
    float points[ROWS][3], distances[ROWS], outputs[ROWS], gradient[ROWS];
};

/* A hash of the number, from 0 to 1. */
__device__ static float uniform(unsigned long long number)
{
    for (int round = 0; round < 3; round++)
        number = (number ^ number >> 29) * 0x9e3779b97f4a7c15ULL;
    return (float)(number >> 40) / (1 << 24);
}

__global__ static void draw_points(batch *it, int step)
{
    const unsigned row = blockIdx.x * THREADS + threadIdx.x;
    float *point = it->points[row];
    for (int axis = 0; axis < 3; axis++)
        point[axis] = uniform(3ULL * (step * ROWS + row) + axis);
    it->distances[row] = hypotf(hypotf(point[0] - 0.5F, point[1] - 0.5F) - 0.3F, point[2] - 0.5F) - 0.1F;
}

/* The gradient of the mean of error^2 / (|distance| + 0.01). */
__global__ static void differentiate(batch *it)
{
    const unsigned row = blockIdx.x * THREADS + threadIdx.x;
    const float distance = it->distances[row];
    it->gradient[row] = 2 * (it->outputs[row] - distance) / (fabsf(distance) + 0.01F) / ROWS;
}

int main()
{
    cudaStream_t stream = nullptr;
    batch *it = nullptr;
    snn_model *model = nullptr;
    snn_trainer *trainer = nullptr;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc((void **)&it, sizeof *it));
    CHECK(snn_model_parse(network, &model));
    CHECK(snn_trainer_create(model, nullptr, &trainer));

    for (int step = 0; step < STEPS; step++) {
        draw_points<<<BLOCKS, THREADS, 0, stream>>>(it, step);
        CHECK(snn_trainer_forward_cuda(trainer, it->points[0], ROWS, it->outputs, stream));
        differentiate<<<BLOCKS, THREADS, 0, stream>>>(it);
        CHECK(snn_trainer_set_rate(trainer, 0.01 * (STEPS - step) / STEPS));
        CHECK(snn_trainer_backward_cuda(trainer, it->gradient, nullptr, true, stream));
    }

    /* The last outputs are for points that the network had not seen. */
    static batch last;
    CHECK(cudaMemcpyAsync(&last, it, sizeof last, cudaMemcpyDeviceToHost, stream));
    CHECK(cudaStreamSynchronize(stream));
    double error = 0;
    for (int row = 0; row < ROWS; row++)
        error += fabsf(last.outputs[row] - last.distances[row]) / ROWS;
    CHECK(snn_model_save(model, "torus.snn"));
    printf("wrote torus.snn, whose distances are off by %.4f on average\n", error);

    snn_trainer_free(trainer);
    snn_model_free(model);
    CHECK(cudaFree(it));
    CHECK(cudaStreamDestroy(stream));
}
