/* What is done to a whole recipe, by walking its rows of the table of settings. */
#include "format/model/recipe.h"

#include <string.h>

#include "format/model/setting_table.h"

/* The recipe's rows stand together. */
static const struct setting *first_row(uint32_t *count)
{
    size_t first = 0;
    while (snn_setting_at(first)->group != SNN_SETTING_RECIPE)
        first++;
    *count = 0;
    while (snn_setting_at(first + *count)->group == SNN_SETTING_RECIPE)
        ++*count;
    return snni_setting_row(first);
}

static size_t offset_in_recipe(const struct setting *setting)
{
    return setting->offset - offsetof(snn_settings, recipe);
}

void snni_recipe_apply(struct recipe *recipe, const snn_settings *settings)
{
    uint32_t count = 0;
    const struct setting *rows = first_row(&count);
    for (const struct setting *row = rows; settings && row < rows + count; row++)
        if (snni_setting_given(settings, row->info.name))
            memcpy((char *)recipe + offset_in_recipe(row), (const char *)settings + row->offset, row->size);
}

const char *snni_recipe_difference(const struct recipe *a, const struct recipe *b)
{
    uint32_t count = 0;
    const struct setting *rows = first_row(&count);
    for (const struct setting *row = rows; row < rows + count; row++) {
        const size_t offset = offset_in_recipe(row);
        if (memcmp((const char *)a + offset, (const char *)b + offset, row->size) != 0)
            return row->info.name;
    }
    return NULL;
}

void snni_recipe_print(const struct recipe *recipe, struct byte_writer *text)
{
    const snn_settings settings = {.recipe = *recipe};
    struct value_room room;
    uint32_t count = 0;
    const struct setting *rows = first_row(&count);
    for (const struct setting *row = rows; row < rows + count; row++)
        snni_put_format(text, "%s %s\n", row->info.name, snni_value_print(row, &settings, &room));
}

void snni_recipe_write(const struct recipe *recipe, struct container_writer *writer)
{
    const snn_settings settings = {.recipe = *recipe};
    struct value_room room;
    struct byte_writer fields = {0};
    uint32_t count = 0;
    const struct setting *rows = first_row(&count);
    snni_put_u32(&fields, count);
    for (const struct setting *row = rows; row < rows + count; row++) {
        snni_put_text(&fields, row->info.name);
        snni_put_text(&fields, snni_value_print(row, &settings, &room));
    }
    snni_container_add_fields(writer, RECIPE_SECTION, 0, &fields);
}

snn_status snni_recipe_read(const struct container *container, struct recipe *recipe)
{
    struct section section;
    TRY(snni_container_require(container, RECIPE_SECTION, &section));
    struct byte_reader reader = snni_section_reader(&section);
    snn_settings settings = *snni_settings_or_defaults(NULL);
    for (uint32_t left = snni_get_count(&reader, 2 * sizeof(uint32_t)); left > 0; left--) {
        const char *name = snni_get_text(&reader), *value = snni_get_text(&reader);
        if (!name || !value)
            return snni_section_invalid(container, RECIPE_SECTION);
        const struct setting *row = snni_setting_find(name);
        if (!row || row->info.group != SNN_SETTING_RECIPE ||
            snni_value_parse(row, value, &settings) != SNN_OK)
            return snni_fail(SNN_ERROR_VERSION,
                             "%s needs a newer snn: this one has no recipe with \"%.40s %.40s\"",
                             container->name, name, value);
    }
    *recipe = settings.recipe;
    return read_in_full(&reader) ? SNN_OK : snni_section_invalid(container, RECIPE_SECTION);
}
