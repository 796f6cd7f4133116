/* Predicts from the bytes of circle.snn, in static memory. The bytes could as well be a const array. */
#include <fcntl.h>
#include <snn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static char memory[32768]; /* snn_predictor_size() says how much a model needs */

int main(void)
{
    const int file = open("circle.snn", O_RDONLY);
    const size_t size = (size_t)lseek(file, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED) {
        perror("circle.snn");
        return 1;
    }

    const float point[2] = {0.1F, 0.2F};
    float answer[2];
    snn_predictor *predictor = NULL;
    if (snn_predictor_init(bytes, size, memory, sizeof memory, &predictor) ||
        snn_predict(predictor, point, 1, answer)) {
        fprintf(stderr, "%s\n", snn_last_error());
        return 1;
    }
    printf("inside the circle with probability %.2f\n", answer[1]);
}
