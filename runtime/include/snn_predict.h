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

/* Takes up the weights that `model` has now. */
SNN_API snn_status snn_predictor_refresh(snn_predictor *predictor, const snn_model *model);
