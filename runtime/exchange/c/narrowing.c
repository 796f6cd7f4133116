#include "runtime/exchange/c/narrowing.h"

#include "format/base/int8.h"
#include "format/edit/quantize.h"

/* Halves end at 65,504, and below 2^-14 they lose digits. */
static bool suits_fp16(const float *weights, size_t count)
{
    const float largest = int8_scale(weights, count) * LARGEST_CODE;
    return largest < 65504 && (largest == 0 || largest > 0x1p-14F);
}

enum weight_type snni_narrowed_type(const struct model_view *view, const struct op *op,
                                    const struct layer *layer, enum weight_type wanted)
{
    if (wanted == WEIGHTS_INT8 && snni_suits_int8(view, op->node))
        return wanted;
    const size_t count = (size_t)layer->fan_out * layer->fan_in;
    if (wanted == WEIGHTS_FP16 && layer->dense && suits_fp16(view->weights + layer->source, count))
        return wanted;
    return WEIGHTS_FP32;
}

void snni_put_narrowed(struct byte_writer *writer, const float *parameters, const struct layer *layer,
                       enum weight_type type)
{
    const float *weights = parameters + layer->source;
    const size_t count = (size_t)layer->fan_out * layer->fan_in;
    if (type == WEIGHTS_INT8)
        snni_put_int8(writer, weights, layer->fan_out, layer->fan_in);
    else if (type == WEIGHTS_FP32)
        snni_put_bytes(writer, weights, count * sizeof(float));
    else
        for (size_t i = 0; i < count; i++)
            snni_put_bytes(writer, &(uint16_t){float_to_half(weights[i])}, sizeof(uint16_t));
}
