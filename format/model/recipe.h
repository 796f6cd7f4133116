/* A recipe as its section of a .snn file: names and values as text, so that settings can be added. */
#ifndef SNN_FORMAT_MODEL_RECIPE_H
#define SNN_FORMAT_MODEL_RECIPE_H

#include "format/container/container.h"
#include "format/model/settings.h"

#define RECIPE_SECTION "RCPE"

void snni_recipe_write(const struct recipe *recipe, struct container_writer *writer);
snn_status snni_recipe_read(const struct container *container, struct recipe *recipe);

/* Appends a line of a .net file for each setting. */
void snni_recipe_print(const struct recipe *recipe, struct byte_writer *text);

#endif
