#include "runtime/exchange/common/json.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/bytes.h"
#include "format/base/memory.h"
#include "format/base/numeric.h"
#include "format/os/thread.h"
#include "runtime/exchange/common/region.h"

/* Three bytes of text, such as "{},", can take 80 times as many. */
enum { MAX_PARSED_BYTES = 128 << 20 };

static json_malloc_t inner_allocate;
static json_free_t release;
static _Thread_local bool ran_out;
static _Thread_local uint64_t allocated; /* bytes, since a parse began */

static void *allocate(size_t size)
{
    allocated += size + BLOCK_OVERHEAD;
    void *memory = inner_allocate(size);
    ran_out |= !memory;
    return memory;
}

static void wrap_allocator(void)
{
    json_get_alloc_funcs(&inner_allocate, &release);
    json_set_alloc_funcs(allocate, release);
}

void snni_json_begin(void)
{
    static struct once once;
    snni_call_once(&once, wrap_allocator);
    ran_out = false;
}

/* Past the limit the text ends, which Jansson takes more safely than an allocation that fails. */
static size_t feed(void *buffer, size_t room, void *text)
{
    const size_t size = allocated > MAX_PARSED_BYTES ? 0 : smaller(room, ((struct byte_reader *)text)->left);
    memcpy(buffer, snni_get_array(text, size, 1), size);
    return size;
}

/* Neither a key of Jansson's nor a name of snn's can hold a NUL, so it becomes the replacement character. */
static void replace_nuls(char *text, size_t size)
{
    for (size_t at = 0; at + 6 <= size; at += text[at] == '\\' ? 2 : 1)
        if (!memcmp(text + at, "\\u0000", 6))
            memcpy(text + at, "\\ufffd", 6); // NOLINT(bugprone-not-null-terminated-result)
}

snn_status snni_json_parse(const char *text, size_t size, json_t **value)
{
    *value = NULL;
    char *copy = snni_duplicate(text, size, 1);
    if (!copy)
        return SNN_ERROR_MEMORY;
    replace_nuls(copy, size);
    struct byte_reader reader = read_bytes(copy, size);
    json_error_t error;
    allocated = 0;
    *value = json_load_callback(feed, &reader, JSON_REJECT_DUPLICATES, &error);
    free(copy);
    if (allocated > MAX_PARSED_BYTES) {
        json_decref(*value);
        *value = NULL;
        return snni_fail(SNN_ERROR_LIMIT, "its JSON takes more than the limit of %d bytes once it is parsed",
                         MAX_PARSED_BYTES);
    }
    if (!*value && json_error_code(&error) == json_error_stack_overflow)
        return snni_fail(SNN_ERROR_LIMIT, "its JSON is nested deeper than the limit of %d levels",
                         JSON_PARSER_MAX_DEPTH);
    return *value ? SNN_OK : snni_fail(SNN_ERROR_FORMAT, "%s", error.text);
}

void snni_json_free_text(char *text)
{
    if (text)
        release(text);
}

snn_status snni_json_outcome(snn_status status)
{
    return ran_out ? snni_fail(SNN_ERROR_MEMORY, "out of memory") : status;
}
