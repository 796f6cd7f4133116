/* The text of .net files, which docs/net-files.md describes. */
#ifndef SNN_FORMAT_NET_NET_H
#define SNN_FORMAT_NET_NET_H

#include "format/base/bytes.h"
#include "format/model/model.h"

/* Gives a new model its graph and recipe, but no weights. `path` is for messages, and may be NULL. */
snn_status snni_net_parse(const char *text, size_t size, const char *path, snn_model *model);

/* Appends text that parses back to the same graph and recipe. */
void snni_net_print(const snn_model *model, struct byte_writer *text);

#endif
