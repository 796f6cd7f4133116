#include "format/base/int8.h"

void snni_put_int8(struct byte_writer *writer, const float *weights, size_t units, size_t fan_in)
{
    for (size_t unit = 0; unit < units; unit++)
        snni_put_f32(writer, int8_scale(weights + unit * fan_in, fan_in));
    for (size_t unit = 0; unit < units; unit++, weights += fan_in) {
        const float scale = int8_scale(weights, fan_in);
        for (size_t i = 0; i < fan_in; i++)
            snni_put_u8(writer, (uint8_t)int8_code(weights[i], scale));
    }
}
