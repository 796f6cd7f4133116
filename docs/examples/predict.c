/* Loads the model that train.c saved, and asks it about two points. */
#include <snn.h>
#include <stdio.h>

int main(void)
{
    const float points[2][2] = {{0.1F, 0.2F}, {0.9F, -0.8F}};
    float answers[2][2];
    snn_model *model = NULL;
    snn_predictor *predictor = NULL;
    if (snn_model_load("circle.snn", &model) || snn_predictor_create(model, NULL, &predictor) ||
        snn_predict(predictor, points[0], 2, answers[0])) {
        fprintf(stderr, "%s\n", snn_last_error());
        return 1;
    }
    printf("inside the circle with probability %.2f and %.2f\n", answers[0][1], answers[1][1]);
    snn_predictor_free(predictor);
    snn_model_free(model);
}
