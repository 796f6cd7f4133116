#include "tools/cli/summary.h"

#include <math.h>
#include <string.h>

enum { LIST_WIDTH = 72 };

const char *task_name(snn_task task)
{
    static const char *const names[] = {[SNN_TASK_NONE] = "none",
                                        [SNN_TASK_CLASSIFY] = "classify",
                                        [SNN_TASK_REGRESS] = "regress",
                                        [SNN_TASK_RECONSTRUCT] = "reconstruct"};
    return names[task];
}

struct phrase format_names(name_fn *name, const void *owner, size_t count)
{
    struct phrase list = {""};
    for (size_t i = 0; i < count && name(owner, i); i++) {
        if (i && strlen(list.text) + strlen(name(owner, i)) > LIST_WIDTH) {
            list = phrase("%s and %s more", list.text, format_count(count - i).text);
            break;
        }
        list = phrase("%s%s%s", list.text, i ? ", " : "", name(owner, i));
    }
    make_printable(list.text);
    return list;
}

struct phrase format_targets(const snn_dataset *data)
{
    if (snn_dataset_task(data) == SNN_TASK_RECONSTRUCT)
        return phrase("its own inputs");
    struct phrase list = {""};
    const snn_column_info *column = NULL;
    for (size_t i = 0; (column = snn_dataset_column(data, i)); i++) {
        if (strcmp(column->role, "target") != 0)
            continue;
        const struct phrase name =
            column->name ? phrase("\"%s\"", column->name) : phrase("column %zu", i + 1);
        list = phrase("%s%s%s", list.text, *list.text ? ", " : "", name.text);
    }
    make_printable(list.text);
    return list;
}

struct phrase format_epoch(const snn_progress *epoch)
{
    struct phrase text = phrase("loss %s", format_score(epoch->loss).text);
    if (!isnan(epoch->valid_loss))
        text = phrase("%s, validation loss %s", text.text, format_score(epoch->valid_loss).text);
    if (!isnan(epoch->valid_accuracy))
        text = phrase("%s and accuracy %s", text.text, format_percent(epoch->valid_accuracy).text);
    if (!isnan(epoch->valid_r2))
        text = phrase("%s and R² %.4f", text.text, epoch->valid_r2);
    return text;
}

void jsonl_epoch(struct jsonl *json, const snn_progress *epoch)
{
    jsonl_count(json, "epoch", epoch->epoch);
    jsonl_number(json, "loss", epoch->loss);
    jsonl_figure(json, "seconds", epoch->seconds);
    jsonl_validation(json, epoch);
}

void jsonl_validation(struct jsonl *json, const snn_progress *epoch)
{
    jsonl_figure(json, "valid_loss", epoch->valid_loss);
    jsonl_figure(json, "valid_accuracy", epoch->valid_accuracy);
    jsonl_figure(json, "valid_r2", epoch->valid_r2);
}

char *net_text(const snn_model *model)
{
    const size_t size = snn_model_describe(model, NULL, 0) + 1;
    char *text = resize(NULL, size, 1);
    snn_model_describe(model, text, size);
    return text;
}
