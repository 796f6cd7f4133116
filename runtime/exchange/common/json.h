/* Jansson, with a way to know that it ran out of memory. Left alone, it would report that as bad syntax, or
 * not at all. */
#ifndef SNN_RUNTIME_EXCHANGE_COMMON_JSON_H
#define SNN_RUNTIME_EXCHANGE_COMMON_JSON_H

#include <jansson.h>

#include <snn.h>

/* Begins a piece of work. The first call wraps the allocator that Jansson has, and changes nothing else. */
void snni_json_begin(void);

/* For what json_dumps() gave, since the program may have given Jansson an allocator of its own. */
void snni_json_free_text(char *text);

/* SNN_ERROR_MEMORY if an allocation of this thread's has failed since then. Otherwise `status`. */
snn_status snni_json_outcome(snn_status status);

/* Parses text from a file, and refuses repeated keys. Leaves *value NULL after a failure, which is
 * SNN_ERROR_FORMAT if the text is no JSON. */
snn_status snni_json_parse(const char *text, size_t size, json_t **value);

#define json_failure() snni_json_outcome(snni_fail(SNN_ERROR_DATA, "a name is not valid UTF-8"))

#endif
