/* ---- Training -------------------------------------------------------------------------------------- */

/* Makes an untrained model that suits `data`: the default layers and recipe, but for what `settings` says. */
SNN_API snn_status snn_model_create(const snn_dataset *data, const snn_settings *settings, snn_model **model);

/* The trainer changes `model`, which must outlive it. Recipe settings replace the model's own. */
SNN_API snn_status snn_trainer_create(snn_model *model, const snn_settings *settings, snn_trainer **trainer);

/* Trains the model file at `path`: locks it, loads it if it exists, and saves checkpoints to it. Without a
 * file, the first snn_trainer_fit() makes the model as snn_model_create() does. */
SNN_API snn_status snn_trainer_open(const char *path, const snn_settings *settings, snn_trainer **trainer);

SNN_API void snn_trainer_free(snn_trainer *trainer);

/* The model being trained, or NULL while there is none yet. */
SNN_API snn_model *snn_trainer_model(const snn_trainer *trainer);

typedef struct snn_progress {
    bool epoch_ended; /* otherwise this comes from within an epoch, and has no scores */
    uint32_t epoch;   /* from 1 */
    uint32_t epochs;
    uint64_t step, steps;
    double seconds; /* of training, over the whole run */
    double loss;
    double valid_loss, valid_accuracy, valid_r2; /* NaN where they do not apply */
} snn_progress;

/* Called after each epoch, and about every 50 ms within one. Returns false to stop the run. */
typedef bool snn_progress_fn(void *user, const snn_progress *progress);

/* Trains until the recipe is done or `progress` stops it, going on where an earlier run on the same data
 * left off. `valid` and `progress` may be NULL. */
SNN_API snn_status snn_trainer_fit(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid,
                                   snn_progress_fn *progress, void *user);

/* One step on the caller's batch. `inputs` is as for snn_predict(). `targets` holds a class from 0 for each
 * row, or the targets in their own units. `loss` may be NULL. Allocates nothing. */
SNN_API snn_status snn_trainer_step(snn_trainer *trainer, const float *inputs, const float *targets,
                                    size_t rows, float *loss);

SNN_API size_t snn_model_epochs_done(const snn_model *model);
SNN_API bool snn_model_finished(const snn_model *model);

/* The scores of each epoch so far, from 0: NULL past the last. */
SNN_API const snn_progress *snn_model_history(const snn_model *model, size_t index);

/* The epoch whose weights predictions use, or NULL before the first. */
SNN_API const snn_progress *snn_model_best(const snn_model *model);

/* Where the data that the model was last trained on lies, or NULL. */
SNN_API const char *snn_model_data_path(const snn_model *model);

/* ---- Scoring --------------------------------------------------------------------------------------- */

/* Values that do not apply to the task are NaN. Errors are in the targets' own units. */
typedef struct snn_scores {
    size_t rows;
    double loss;
    double accuracy, auc;
    double mse, rmse, mae, r2;
    double baseline_accuracy, baseline_rmse, baseline_mae; /* of guessing the commonest class, or the mean */
    size_t classes;
    const size_t *confusion;          /* [true class][predicted class] */
    const double *precision, *recall; /* by class */
} snn_scores;

SNN_API snn_status snn_evaluate(const snn_model *model, const snn_dataset *data, const snn_settings *settings,
                                snn_scores **scores);
SNN_API void snn_scores_free(snn_scores *scores);
