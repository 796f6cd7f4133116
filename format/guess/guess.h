/* The rules that say what a column holds, which one is the target, and what is to be learnt about it. */
#ifndef SNN_FORMAT_GUESS_GUESS_H
#define SNN_FORMAT_GUESS_GUESS_H

#include "format/guess/survey.h"

/* An input that there is no reason to leave out. */
static inline bool is_candidate(const struct column *column)
{
    return column->role == ROLE_INPUT && column->reason == KEPT;
}

/* Numbers and dates may have a few words among them, which are refused later. */
enum column_kind snni_guess_kind(const struct survey *survey, uint32_t column);

/* Why an input of this kind is not worth having, or KEPT. */
enum drop_reason snni_guess_drop(const struct survey *survey, const struct columns *columns, uint32_t column);

/* Gives the role of target to the columns that look like it, of those whose role is input. Their `reason`
 * holds what snni_guess_drop() said. Returns the ground, to follow "the target is ...", or NULL for none. */
const char *snni_guess_target(const struct survey *survey, struct columns *columns);

/* The end column of an image that is no pixel, or ABSENT. Sets `image` if the table is one. */
int32_t snni_guess_image_label(const struct survey *survey, const struct columns *columns, bool *image);

/* `labelled` says that more than its values suggests classes. The column is listed, or has overflowed. */
snn_task snni_guess_task(const struct survey *survey, const struct columns *columns, uint32_t column,
                         bool labelled);

/* Before a table is matched to a model: marks the target that its names or its image's ends give away, and
 * the columns that are surely no inputs. A schema that knows no task takes its count of targets from the
 * table. `survey` may be NULL. */
void snni_guess_for_model(const struct survey *survey, struct columns *columns, struct schema *schema);

#endif
