/* Steps of a caller's own loop: in halves around its loss, and queued in its stream. */
#ifndef SNN_RUNTIME_CUDA_COMMON_OWN_LOOP_H
#define SNN_RUNTIME_CUDA_COMMON_OWN_LOOP_H

#include "runtime/cuda/common/backend.h"

/* ---- halves.c. The GPU is entered. */

snn_status snni_cuda_load_own_loop(struct cuda_backend *cuda);

/* Launches a kernel of own_loop.cu on `rows` rows, with as many threads for each as suit that `width`. */
snn_status snni_cuda_launch_on_rows(struct cuda_backend *cuda, enum cuda_kernel kernel, size_t rows,
                                    size_t width, struct batch_launch arguments);

/* These only queue, and take arrays on the device. The first needs its step at the start of the schedule. */
snn_status snni_cuda_queue_forward(struct cuda_backend *cuda, const struct encoded_batch *batch,
                                   const struct step *step, float *outputs);
snn_status snni_cuda_queue_backward(struct cuda_backend *cuda, const struct encoded_batch *batch,
                                    const struct backward_pass *pass);

/* These take arrays on the host, which must last until the GPU is left. */
snn_status snni_cuda_forward(struct cuda_backend *cuda, const struct step *step, float *outputs);
snn_status snni_cuda_backward(struct cuda_backend *cuda, struct backward_pass pass);
snn_status snni_cuda_apply(struct cuda_backend *cuda, const struct step *step);

/* ---- queue.c */

extern const struct queue_calls snni_cuda_queue_calls;

/* Waits for what was queued in the caller's streams, and fetches the loss scale. The GPU is entered. */
snn_status snni_cuda_finish_queue(struct cuda_backend *cuda);

/* Waits too, but sets no error. */
void snni_cuda_close_queue(struct cuda_backend *cuda);

#endif
