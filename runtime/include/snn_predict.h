/* ---- Predicting ------------------------------------------------------------------------------------ */

/* Without settings, predictions run on the CPU, in the calling thread. The predictor keeps the weights
 * that the model has now. Threads may share a model, each with a predictor of its own. */
SNN_API snn_status snn_predictor_create(const snn_model *model, const snn_settings *settings,
                                        snn_predictor **predictor);
SNN_API void snn_predictor_free(snn_predictor *predictor);

/* `inputs` is rows x snn_model_inputs() raw values in the order of the training file: pixels as 0 to 255,
 * a category as its place in the model's list (-1 if unseen), NaN for missing. `outputs` is rows x
 * snn_model_outputs(): probabilities, or targets in their own units. Allocates nothing. */
SNN_API snn_status snn_predict(snn_predictor *predictor, const float *inputs, size_t rows, float *outputs);
SNN_API snn_status snn_predict_f64(snn_predictor *predictor, const double *inputs, size_t rows,
                                   double *outputs);

/* Takes up the weights and the scaling that `model` has now. Its layers and columns must be those that the
 * predictor was made for. Allocates nothing. */
SNN_API snn_status snn_predictor_refresh(snn_predictor *predictor, const snn_model *model);

/* The same as snn_model_inputs() and snn_model_outputs(). */
SNN_API size_t snn_predictor_inputs(const snn_predictor *predictor);
SNN_API size_t snn_predictor_outputs(const snn_predictor *predictor);

/* ---- Predicting without a heap --------------------------------------------------------------------- */

/* `file` is the `file_size` bytes of a .snn file, at an address that is a multiple of 8. Ask for the size,
 * then build the predictor in that much memory of your own, of any alignment. It runs in the calling thread,
 * needs `file` no longer, and ends with its memory: snn_predictor_free() does nothing to it. */
SNN_API snn_status snn_predictor_size(const void *file, size_t file_size, size_t *memory_size);
SNN_API snn_status snn_predictor_init(const void *file, size_t file_size, void *memory, size_t memory_size,
                                      snn_predictor **predictor);

/* ---- Predicting without the library ---------------------------------------------------------------- */

/* Writes the model, with its scaling and its names, as C99 that needs only libm. A `path` of DIR/NAME.c gives
 * that file and DIR/NAME.h, which declares NAME_predict(in, out). */
SNN_API snn_status snn_export_c(const snn_model *model, const char *path, const snn_settings *settings);
