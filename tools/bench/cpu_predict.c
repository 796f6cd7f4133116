/* Times predictions through snn, or through ONNX Runtime's C API if compiled with WITH_ONNX_RUNTIME. Run by
 * cpu.py.
 *
 *     cpu_predict MODEL INPUTS OUTPUTS ROWS SECONDS
 *
 * Prints the median microseconds of a call on one thread and the sum of the squared answers. With 0 seconds
 * it predicts once, and prints the monotonic clock at that moment instead of a duration. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct batch {
    size_t rows, inputs, outputs;
    float *x, *y;
};

static void fail(const char *why)
{
    fprintf(stderr, "cpu_predict: %s\n", why);
    exit(1);
}

#ifdef WITH_ONNX_RUNTIME
#include <onnxruntime_c_api.h>

static const OrtApi *ort;
static OrtSession *session;
static OrtValue *input, *output;
static char *input_name, *output_name;

static void check(OrtStatus *status)
{
    if (status)
        fail(ort->GetErrorMessage(status));
}

static OrtValue *tensor(float *data, size_t rows, size_t width)
{
    const int64_t shape[] = {(int64_t)rows, (int64_t)width};
    OrtMemoryInfo *memory;
    OrtValue *value;
    check(ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory));
    check(ort->CreateTensorWithDataAsOrtValue(memory, data, rows * width * sizeof(float), shape, 2,
                                              ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &value));
    return value;
}

/* Its fastest form: all graph optimisations, and both tensors made once over the caller's memory. */
static void prepare(const char *path, const struct batch *batch)
{
    OrtEnv *environment;
    OrtSessionOptions *options;
    OrtAllocator *allocator;
    ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    check(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "bench", &environment));
    check(ort->CreateSessionOptions(&options));
    check(ort->SetIntraOpNumThreads(options, 1));
    check(ort->SetSessionGraphOptimizationLevel(options, ORT_ENABLE_ALL));
    check(ort->CreateSession(environment, path, options, &session));
    check(ort->GetAllocatorWithDefaultOptions(&allocator));
    check(ort->SessionGetInputName(session, 0, allocator, &input_name));
    check(ort->SessionGetOutputName(session, 0, allocator, &output_name));
    input = tensor(batch->x, batch->rows, batch->inputs);
    output = tensor(batch->y, batch->rows, batch->outputs);
}

static void predict(const struct batch *batch)
{
    (void)batch;
    check(ort->Run(session, NULL, (const char *const *)&input_name, (const OrtValue *const *)&input, 1,
                   (const char *const *)&output_name, 1, &output));
}

#else
#include <snn.h>

static snn_predictor *predictor;

static void prepare(const char *path, const struct batch *batch)
{
    (void)batch;
    snn_model *model;
    if (snn_model_load(path, &model) != SNN_OK || snn_predictor_create(model, NULL, &predictor) != SNN_OK)
        fail(snn_last_error());
}

static void predict(const struct batch *batch)
{
    if (snn_predict(predictor, batch->x, batch->rows, batch->y) != SNN_OK)
        fail(snn_last_error());
}
#endif

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_microseconds(const struct batch *batch, double seconds)
{
    enum { ROUNDS = 15 };
    const int between_looks = batch->rows < 16 ? 100 : 1; /* at the clock */
    double times[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        const double start = now();
        size_t calls = 0;
        do {
            for (int i = 0; i < between_looks; i++, calls++)
                predict(batch);
        } while (now() - start < seconds / ROUNDS);
        times[round] = (now() - start) * 1e6 / (double)calls;
    }
    qsort(times, ROUNDS, sizeof *times, ascending);
    return times[ROUNDS / 2];
}

int main(int argc, char **argv)
{
    if (argc != 6)
        fail("give MODEL INPUTS OUTPUTS ROWS SECONDS");
    struct batch batch = {.inputs = strtoul(argv[2], NULL, 10),
                          .outputs = strtoul(argv[3], NULL, 10),
                          .rows = strtoul(argv[4], NULL, 10)};
    const double seconds = strtod(argv[5], NULL);
    batch.x = calloc(batch.rows * batch.inputs, sizeof(float));
    batch.y = calloc(batch.rows * batch.outputs, sizeof(float));
    if (!batch.x || !batch.y)
        fail("out of memory");
    for (size_t i = 0; i < batch.rows * batch.inputs; i++)
        batch.x[i] = 2 * (float)rand() / (float)RAND_MAX - 1;

    prepare(argv[1], &batch);
    predict(&batch);
    const double microseconds = seconds > 0 ? median_microseconds(&batch, seconds) : now() * 1e6;
    double squares = 0;
    for (size_t i = 0; i < batch.rows * batch.outputs; i++)
        squares += (double)batch.y[i] * batch.y[i];
    printf("%.3f %.9g\n", microseconds, squares);
    free(batch.x);
    free(batch.y);
    return 0;
}
