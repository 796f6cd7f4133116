/* Answers with the model that docs/python.md trains: rent AREA ROOMS DISTRICT */
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A category is passed as its place in the model's list, or as -1 if it is new. */
static float category(const snn_model *model, size_t input, const char *name)
{
    for (size_t i = 0; i < snn_model_categories(model, input); i++)
        if (strcmp(snn_model_category_name(model, input, i), name) == 0)
            return (float)i;
    return -1;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fprintf(stderr, "usage: rent AREA ROOMS DISTRICT\n");
        return 2;
    }
    snn_model *model = NULL;
    snn_predictor *predictor = NULL;
    float rent = 0;
    snn_status status = snn_model_load("rent.snn", &model);
    if (status == SNN_OK)
        status = snn_predictor_create(model, NULL, &predictor);
    if (status == SNN_OK) {
        const float flat[] = {strtof(argv[1], NULL), strtof(argv[2], NULL), category(model, 2, argv[3])};
        status = snn_predict(predictor, flat, 1, &rent);
    }
    if (status == SNN_OK)
        printf("%.2f\n", rent);
    else
        fprintf(stderr, "%s\n", snn_last_error());
    snn_predictor_free(predictor);
    snn_model_free(model);
    return status != SNN_OK;
}
