/* ---- Devices, plans and timings -------------------------------------------------------------------- */

typedef struct snn_device_info {
    const char *name; /* as the `device` setting takes it: "cpu", "cuda:0" */
    bool usable;
    const char *description; /* what it is, or why it cannot be used */
} snn_device_info;

/* Calls `visit` for the CPU and for each GPU. Where there is no GPU, one more call says why. */
typedef void snn_device_fn(void *user, const snn_device_info *device);
SNN_API void snn_devices(snn_device_fn *visit, void *user);

/* One launch on a GPU, or one pass between barriers on a CPU. */
typedef struct snn_stage_info {
    const char *work;     /* "dense 784>320 relu" */
    const char *geometry; /* "80 blocks of 512 threads, tiles of 16x16" */
    double microseconds;  /* NaN unless it was profiled */
} snn_stage_info;

typedef struct snn_plan_info {
    const char *device, *device_description, *strategy, *precision;
    size_t batch;
    size_t arena_bytes;
    double microseconds; /* for a training step or a call to predict; NaN unless it was timed */
    size_t stage_count;
    const snn_stage_info *const *stages;
    size_t reason_count;
    const char *const *reasons; /* for each strategy, what it would cost or why it declined */
} snn_plan_info;

/* How a training step of `model` would run. */
SNN_API snn_status snn_plan(const snn_model *model, const snn_settings *settings, snn_plan_info **plan);

/* The same, with the time of the step and of each stage on random data. The model is not changed. */
SNN_API snn_status snn_profile(const snn_model *model, const snn_settings *settings, snn_plan_info **plan);

/* Times whole epochs of snn_trainer_fit() on `rows` random rows, or calls to snn_predict() for as many. */
SNN_API snn_status snn_bench_train(const snn_model *model, size_t rows, const snn_settings *settings,
                                   snn_plan_info **plan);
SNN_API snn_status snn_bench_predict(const snn_model *model, size_t rows, const snn_settings *settings,
                                     snn_plan_info **plan);

SNN_API void snn_plan_free(snn_plan_info *plan);
