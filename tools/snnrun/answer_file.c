#include "tools/snnrun/answer_file.h"

#include <stdlib.h>
#include <string.h>

#include "tools/cli/message.h"
#include "tools/snnrun/training_data.h"

static bool names_an_input(const snn_reader *table, const snn_model *model)
{
    const char *input = snn_model_input_name(model, 0), *name = NULL;
    for (size_t column = 0; input && (name = snn_reader_column_name(table, column)); column++)
        if (strcmp(name, input) == 0)
            return true;
    return false;
}

static bool has_a_row(snn_reader *table, const snn_model *model)
{
    size_t rows = 0;
    double *row = resize(NULL, snn_model_inputs(model), sizeof *row);
    const bool read = snn_reader_next(table, row, 1, &rows) == SNN_OK;
    free(row);
    return read && rows;
}

/* With --keep, earlier answers have the inputs' names too, and then only the values tell them from the data.
 */
static bool is_table_of_inputs(const struct call *call, const char *path, const snn_model *model)
{
    snn_reader *table = NULL;
    if (snn_reader_open(model, path, NULL, &table) != SNN_OK)
        return false;
    const bool by_names =
        !call_flag(call, "keep", NULL) && names_an_input(table, model) && has_a_row(table, model);
    snn_reader_free(table);
    return by_names || is_training_data(model, path);
}

snn_status check_answer_file(const struct call *call, const char *path, const snn_model *model)
{
    const snn_status status = check_output(call, path, model);
    if (status != SNN_OK || !would_be_replaced(path) || call_switch(call, "force"))
        return status;
    if (is_table_of_inputs(call, path, model))
        return refuse_without_force(path, "is a table of the model's inputs");
    return is_binary(path) ? refuse_without_force(path, "holds no text") : SNN_OK;
}

snn_status check_not_erased(const char *path, const snn_reader *reader, size_t rows)
{
    if (rows || snn_reader_column_name(reader, 0) || !would_be_replaced(path))
        return SNN_OK;
    return refuse(SNN_ERROR_DATA, "the input is empty, so %s stays as it is", path);
}
