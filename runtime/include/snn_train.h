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
    bool epoch_ended; /* otherwise this comes from within an epoch, and has no validation scores */
    uint32_t epoch;   /* from 1 */
    uint32_t epochs;
    uint64_t step, steps;
    double seconds;                              /* of training, in this call to snn_trainer_fit() */
    double loss;                                 /* the mean over the epoch so far */
    double valid_loss, valid_accuracy, valid_r2; /* NaN where they do not apply */
} snn_progress;

/* Called after each epoch, and about every 30 ms within one. Returns false to stop the run. A GPU may be up
 * to 30 ms ahead: the epochs that it has done by then are kept, and still reported. */
typedef bool snn_progress_fn(void *user, const snn_progress *progress);

/* Trains until the recipe is done or `progress` stops it, going on where an earlier run on the same data
 * left off. `valid` takes the place of the holdout. It and `progress` may be NULL. After a failure the model
 * is as it was at the last checkpoint. */
SNN_API snn_status snn_trainer_fit(snn_trainer *trainer, const snn_dataset *data, const snn_dataset *valid,
                                   snn_progress_fn *progress, void *user);

typedef enum snn_outcome {
    SNN_OUTCOME_NONE = 0,          /* there was no fit yet, or it failed */
    SNN_OUTCOME_FINISHED = 1,      /* all epochs are done */
    SNN_OUTCOME_STOPPED_EARLY = 2, /* patience ran out */
    SNN_OUTCOME_INTERRUPTED = 3,   /* `progress` stopped it; the next fit goes on from there */
    SNN_OUTCOME_NOTHING_TO_DO = 4  /* the run had ended before */
} snn_outcome;

/* How the latest snn_trainer_fit() ended. */
SNN_API snn_outcome snn_trainer_outcome(const snn_trainer *trainer);

/* ---- Training step by step ------------------------------------------------------------------------- */

/* One step on the caller's batch. `inputs` is as for snn_predict(). `targets` holds a class from 0 for each
 * row, or the targets in their own units. `loss` may be NULL.
 *
 * Whatever reads the model after a step sees the new weights, and a step sees weights written to the model.
 * Steps allocate only to make a new plan: for more rows than the `batch` setting or any step before had, and
 * on changing over from snn_trainer_fit() or between this call and snn_trainer_forward(). */
SNN_API snn_status snn_trainer_step(snn_trainer *trainer, const float *inputs, const float *targets,
                                    size_t rows, float *loss);

/* The halves of a step under a loss of the caller's own. `outputs` is as for snn_predict(), but with dropout
 * at work. */
SNN_API snn_status snn_trainer_forward(snn_trainer *trainer, const float *inputs, size_t rows,
                                       float *outputs);

/* Takes the gradient of the loss with respect to the outputs of the latest snn_trainer_forward(); it is not
 * divided by the number of rows. `input_gradient`, unless NULL, gets the gradient with respect to that call's
 * inputs, 0 for a category or a missing value. With `update`, the optimizer takes a step. */
SNN_API snn_status snn_trainer_backward(snn_trainer *trainer, const float *output_gradient,
                                        float *input_gradient, bool update);

/* Sets the learning rate of later steps, which follow no schedule. It starts as the recipe's. */
SNN_API snn_status snn_trainer_set_rate(snn_trainer *trainer, double rate);

/* ---- What a model knows of its training ------------------------------------------------------------ */

SNN_API size_t snn_model_epochs_done(const snn_model *model);
SNN_API bool snn_model_finished(const snn_model *model);

/* The scores of the epochs so far, from 0: NULL past the last. Beyond 10,000 epochs only every 2nd, 4th, ...
 * is kept. In a record `seconds` is NaN, and `epochs` and `steps` are 0. Records and paths are valid until
 * the model is trained further. */
SNN_API const snn_progress *snn_model_history(const snn_model *model, size_t index);

/* The epoch whose weights predictions use: the best under early stopping, else the last. NULL before the
 * first. */
SNN_API const snn_progress *snn_model_best(const snn_model *model);

/* Where the data that the model was last trained on lies, and its validation data; or NULL. */
SNN_API const char *snn_model_data_path(const snn_model *model);
SNN_API const char *snn_model_valid_path(const snn_model *model);

/* Lists up to `capacity` rows of `data` that were held out of the model's training, spread evenly over all
 * that were. *count is 0 if there are none, or if the model was last trained on other data. */
SNN_API snn_status snn_model_held_out(const snn_model *model, const snn_dataset *data, size_t *rows,
                                      size_t capacity, size_t *count);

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
    const double *precision, *recall; /* by class; NaN for one that is never predicted, or never true */
    size_t unknown_rows;              /* of classes that the model lacks: wrong, and not in `confusion` */
    /* Row by row. For classes `width` is 1, and a value is a place in the model's list, or -1. */
    size_t width;
    const double *actual, *predicted; /* [rows][width] */
    const double *confidence;         /* [rows]: the probability of the predicted class; else NULL */
    size_t worst_count;
    const size_t *worst; /* up to 100 rows with a wrong answer, the worst first */
} snn_scores;

/* `loss` is that of training, so it is in scaled units; every row counts the same. */
SNN_API snn_status snn_evaluate(const snn_model *model, const snn_dataset *data, const snn_settings *settings,
                                snn_scores **scores);

/* The same on the listed rows alone, such as those of snn_model_held_out(). The scores number them by their
 * place in the list. */
SNN_API snn_status snn_evaluate_rows(const snn_model *model, const snn_dataset *data, const size_t *rows,
                                     size_t count, const snn_settings *settings, snn_scores **scores);
SNN_API void snn_scores_free(snn_scores *scores);

/* Returns the likeliest class for one row of snn_predict_f64()'s outputs, and writes a probability for each
 * class: two for a single output. The network may end in probabilities, their logarithms or logits. */
SNN_API size_t snn_model_classify(const snn_model *model, const double *outputs, double *probabilities);
