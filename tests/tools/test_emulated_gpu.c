/* The commands on a GPU, which the emulator stands in for. */
#include <unistd.h>

#include "tests/tools/shell.h"

#define EMULATOR BINARY_DIR "/tests/emulator"

__attribute__((constructor)) static void require_the_emulator(void)
{
    if (access(EMULATOR "/libcuda.so.1", R_OK) != 0)
        test_skip_all("this build has no CUDA");
}

TEST_EACH(a_run_under_a_strategy_that_only_trains_still_gets_its_report, 2)
{
    write_classes("pets.csv", "cat", "dog", "bird");
    run("LD_LIBRARY_PATH=" EMULATOR " SNN_EMULATOR_MULTIPROCESSORS=8 snnrun train model.snn --data pets.csv "
        "--hidden 8 --epochs 1 --device cuda --report report.html --strategy %s",
        _i ? "resident" : "streaming --variant 5 --precision fp16");
    ASSERT_HAS(run("cat report.html").out, "</footer>");
}
END_TEST
