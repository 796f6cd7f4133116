/* A controller that learns while it runs. A motor is to follow a speed that keeps changing, and nobody has
 * told the program how the motor responds. Two networks learn from the latest ticks:
 *
 *   plant:  (speed, drive) -> the next speed. It learns from what the motor did.
 *   policy: (speed, wanted speed) -> drive. It has no targets: its gradient comes back through the plant. */
#include <math.h>
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>

enum { MEMORY = 32, TICKS = 6000, REPORT = 1000 };

struct learner {
    snn_model *model;
    snn_trainer *trainer;
};

/* The latest ticks, in a ring. */
static float situations[MEMORY][2], actions[MEMORY][2], outcomes[MEMORY];

static void check(snn_status status)
{
    if (status != SNN_OK) {
        fprintf(stderr, "%s\n", snn_last_error());
        exit(1);
    }
}

static struct learner learner_of(const char *network)
{
    struct learner learner;
    check(snn_model_parse(network, &learner.model));
    check(snn_trainer_create(learner.model, NULL, &learner.trainer));
    return learner;
}

static float noise(void)
{
    return 2 * (float)rand() / (float)RAND_MAX - 1;
}

/* The simulated motor: it has drag, and its drive saturates. */
static float motor(float speed, float drive)
{
    return 0.6F * speed - 0.1F * speed * fabsf(speed) + tanhf(1.5F * drive);
}

static void learn_plant(snn_trainer *plant)
{
    float guesses[MEMORY], slopes[MEMORY];
    check(snn_trainer_forward(plant, actions[0], MEMORY, guesses));
    for (size_t i = 0; i < MEMORY; i++)
        slopes[i] = 2 * (guesses[i] - outcomes[i]) / MEMORY;
    check(snn_trainer_backward(plant, slopes, NULL, true));
}

/* The loss is the squared miss that the plant expects of the policy's drives. */
static void learn_policy(snn_trainer *policy, snn_trainer *plant)
{
    float drives[MEMORY], tries[MEMORY][2], speeds[MEMORY], slopes[MEMORY], try_slopes[MEMORY][2];
    check(snn_trainer_forward(policy, situations[0], MEMORY, drives));
    for (size_t i = 0; i < MEMORY; i++) {
        tries[i][0] = situations[i][0];
        tries[i][1] = drives[i];
    }
    check(snn_trainer_forward(plant, tries[0], MEMORY, speeds));
    for (size_t i = 0; i < MEMORY; i++)
        slopes[i] = 2 * (speeds[i] - situations[i][1]) / MEMORY;
    check(snn_trainer_backward(plant, slopes, try_slopes[0], false)); /* the plant stays as it is */
    for (size_t i = 0; i < MEMORY; i++)
        slopes[i] = try_slopes[i][1];
    check(snn_trainer_backward(policy, slopes, NULL, true));
}

int main(void)
{
    const struct learner plant =
        learner_of("input 2\ndense 32 tanh\ndense 1\noptimizer adam\nlr 0.003\nbatch 32");
    const struct learner policy =
        learner_of("input 2\ndense 32 tanh\ndense 1 tanh\noptimizer adam\nlr 0.001\nbatch 32");
    snn_predictor *pilot;
    check(snn_predictor_create(policy.model, NULL, &pilot));

    float speed = 0, misses = 0;
    for (int tick = 0; tick < TICKS; tick++) {
        const int now = tick % MEMORY;
        const float wanted = 0.5F * noise();
        float drive;
        situations[now][0] = actions[now][0] = speed;
        situations[now][1] = wanted;
        check(snn_predict(pilot, situations[now], 1, &drive));
        actions[now][1] = drive += 0.02F * noise(); /* a little jitter shows the plant what the drive does */
        speed = outcomes[now] = motor(speed, drive);

        learn_plant(plant.trainer);
        learn_policy(policy.trainer, plant.trainer);
        check(snn_predictor_refresh(pilot, policy.model));

        misses += fabsf(speed - wanted);
        if ((tick + 1) % REPORT == 0) {
            printf("tick %d: the speed is off by %.3f on average\n", tick + 1, misses / REPORT);
            misses = 0;
        }
    }

    snn_predictor_free(pilot);
    snn_trainer_free(policy.trainer);
    snn_trainer_free(plant.trainer);
    snn_model_free(policy.model);
    snn_model_free(plant.model);
}
