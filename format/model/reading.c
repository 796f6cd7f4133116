#include "format/model/reading.h"

#include <stdlib.h>
#include <string.h>

#include "format/base/memory.h"

snn_status snni_reading_copy(struct reading reading, struct reading *copy)
{
    TRY(snni_set_text(&copy->missing, reading.missing));
    TRY(snni_set_text(&copy->encoding, reading.encoding));
    TRY(snni_set_text(&copy->group, reading.group));
    return snni_set_text(&copy->time, reading.time);
}

void snni_reading_free(struct reading *reading)
{
    free(reading->missing);
    free(reading->encoding);
    free(reading->group);
    free(reading->time);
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
        else if (!strcmp(name, "group"))
            stored.group = (char *)value;
        else if (!strcmp(name, "time"))
            stored.time = (char *)value;
        else
            return snni_section_newer(container, READING_SECTION, "a setting");
    }
    return snni_reading_copy(stored, reading);
}
