#include "format/model/reading.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"

snn_status snni_reading_copy(struct reading reading, struct reading *copy)
{
    snni_reading_free(copy);
    copy->missing = reading.missing ? snni_duplicate_text(reading.missing) : NULL;
    copy->encoding = reading.encoding ? snni_duplicate_text(reading.encoding) : NULL;
    const bool whole = (copy->missing || !reading.missing) && (copy->encoding || !reading.encoding);
    return whole ? SNN_OK : SNN_ERROR_MEMORY;
}

void snni_reading_free(struct reading *reading)
{
    free(reading->missing);
    free(reading->encoding);
    *reading = (struct reading){0};
}

snn_status snni_reading_read(const struct container *container, struct reading *reading)
{
    struct section section;
    struct reading stored = {0};
    snni_container_find(container, READING_SECTION, &section);
    for (struct byte_reader fields = snni_section_reader(&section); fields.left || fields.failed;) {
        const char *name = snni_get_text(&fields), *value = snni_get_text(&fields);
        if (!name || !value)
            return snni_section_invalid(container, READING_SECTION);
        if (!strcmp(name, "missing"))
            stored.missing = (char *)value;
        else if (!strcmp(name, "encoding"))
            stored.encoding = (char *)value;
        else
            return snni_section_newer(container, READING_SECTION, "a setting");
    }
    return snni_reading_copy(stored, reading);
}
