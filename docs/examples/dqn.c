/* A deep Q-network that learns to balance a pole on a cart, once for each of five seeds.
 *
 * The network has two heads (dueling): a state's value V, and each action's advantage A. An action is worth
 * Q = V + A - mean(A). A target network follows it slowly and says what the next state is worth.
 *
 * CartPole is solved by the rule of its version 1: over 100 episodes in a row, each cut off at 500 steps, the
 * pole stays up for a mean of 475 steps. These episodes neither explore nor teach. */
#include <math.h>
#include <snn.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SEEDS = 5,
    MOST_STEPS = 60000,
    WARM_UP = 1000,
    STEPS_PER_UPDATE = 2,
    STEPS_PER_TRIAL = 500,
    BATCH = 64
};
enum { EPISODE_STEPS = 500, TRIAL_EPISODES = 100, SOLVED = 475 };

static const float discount = 0.99F, penalty = -10, target_share = 0.1F;

static const char network[] = "input 4\n"
                              "trunk: dense 64 relu\n"
                              "dense 32 relu\n"
                              "value: dense 1\n"
                              "dense 32 relu from trunk\n"
                              "advantages: dense 2\n"
                              "concat value advantages\n"
                              "optimizer adam\n"
                              "lr 0.001\n"
                              "clip-norm 1\n";

/* A row of the network's inputs, and one of its outputs. */
struct state {
    float position, speed, angle, spin;
};

struct heads {
    float value, advantages[2];
};

struct transition {
    struct state before, after;
    int action;
};

struct agent {
    snn_model *model, *target_model;
    snn_trainer *trainer;
    snn_predictor *policy, *target;
};

static void check(snn_status status)
{
    if (status != SNN_OK) {
        fprintf(stderr, "%s\n", snn_last_error());
        exit(1);
    }
}

static float uniform(float low, float high)
{
    return low + (high - low) * (float)rand() / (float)RAND_MAX;
}

static struct state start(void)
{
    const float most = 0.05F;
    return (struct state){uniform(-most, most), uniform(-most, most), uniform(-most, most),
                          uniform(-most, most)};
}

/* 20 ms of Barto, Sutton and Anderson's cart, pushed to the left (0) or to the right (1). */
static struct state advance(struct state s, int action)
{
    const float mass = 1.1F, pole_mass = 0.1F, half_length = 0.5F, gravity = 9.8F, tick = 0.02F;
    const float sine = sinf(s.angle), cosine = cosf(s.angle), force = action ? 10 : -10;
    const float push = (force + pole_mass * half_length * s.spin * s.spin * sine) / mass;
    const float turn =
        (gravity * sine - cosine * push) / (half_length * (4.0F / 3 - pole_mass * cosine * cosine / mass));
    const float acceleration = push - pole_mass * half_length * turn * cosine / mass;
    return (struct state){s.position + tick * s.speed, s.speed + tick * acceleration, s.angle + tick * s.spin,
                          s.spin + tick * turn};
}

/* Off the track, or 12 degrees from upright. */
static bool has_failed(struct state s)
{
    return fabsf(s.position) > 2.4F || fabsf(s.angle) > 0.20944F;
}

static float q_of(struct heads heads, int action)
{
    return heads.value + (heads.advantages[action] - heads.advantages[!action]) / 2;
}

static int best_action(snn_predictor *policy, struct state state)
{
    struct heads heads;
    check(snn_predict(policy, (const float *)&state, 1, (float *)&heads));
    return q_of(heads, 1) > q_of(heads, 0);
}

/* Lowers Huber's loss between each action's Q and what came of it: a penalty, or the next state's worth. */
static void learn(const struct agent *agent, const struct transition *memory, int remembered)
{
    struct state before[BATCH], after[BATCH];
    struct heads now[BATCH], next[BATCH], gradient[BATCH];
    int actions[BATCH];
    for (int i = 0; i < BATCH; i++) {
        const struct transition *drawn = &memory[rand() % remembered];
        before[i] = drawn->before;
        after[i] = drawn->after;
        actions[i] = drawn->action;
    }
    check(snn_predict(agent->target, (const float *)after, BATCH, (float *)next));
    check(snn_trainer_forward(agent->trainer, (const float *)before, BATCH, (float *)now));
    for (int i = 0; i < BATCH; i++) {
        const float future = discount * fmaxf(q_of(next[i], 0), q_of(next[i], 1));
        const float error = q_of(now[i], actions[i]) - (has_failed(after[i]) ? penalty : future);
        gradient[i].value = fmaxf(-1, fminf(error, 1)) / BATCH;
        gradient[i].advantages[actions[i]] = gradient[i].value / 2;
        gradient[i].advantages[!actions[i]] = -gradient[i].value / 2;
    }
    check(snn_trainer_backward(agent->trainer, (const float *)gradient, NULL, true));
    check(snn_model_blend(agent->target_model, agent->model, target_share));
    check(snn_predictor_refresh(agent->target, agent->target_model));
    check(snn_predictor_refresh(agent->policy, agent->model));
}

/* Gives up as soon as the mean is out of reach. */
static bool passes_trial(snn_predictor *policy)
{
    int spare_steps = TRIAL_EPISODES * (EPISODE_STEPS - SOLVED);
    for (int episode = 0; episode < TRIAL_EPISODES && spare_steps >= 0; episode++) {
        int steps = 0;
        for (struct state state = start(); steps < EPISODE_STEPS && !has_failed(state); steps++)
            state = advance(state, best_action(policy, state));
        spare_steps -= EPISODE_STEPS - steps;
    }
    return spare_steps >= 0;
}

/* Returns the steps that it took to solve the task, or 0. */
static int train(const struct agent *agent)
{
    static struct transition memory[MOST_STEPS];
    struct state state = start();
    for (int step = 1, age = 0; step <= MOST_STEPS; step++) {
        const bool explores = uniform(0, 1) < fmaxf(0.05F, 1 - (float)step / (5 * WARM_UP));
        const int action = explores ? rand() % 2 : best_action(agent->policy, state);
        memory[step - 1] = (struct transition){state, advance(state, action), action};
        state = memory[step - 1].after;
        if (has_failed(state) || ++age == EPISODE_STEPS) {
            state = start();
            age = 0;
        }
        if (step > WARM_UP && step % STEPS_PER_UPDATE == 0)
            learn(agent, memory, step);
        if (step % STEPS_PER_TRIAL == 0 && passes_trial(agent->policy))
            return step;
    }
    return 0;
}

int main(void)
{
    int solved = 0;
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        struct agent agent;
        char text[sizeof network + 32];
        snprintf(text, sizeof text, "%sseed %u\n", network, seed);
        srand(seed);
        check(snn_model_parse(text, &agent.model));
        check(snn_model_clone(agent.model, &agent.target_model));
        check(snn_trainer_create(agent.model, NULL, &agent.trainer));
        check(snn_predictor_create(agent.model, NULL, &agent.policy));
        check(snn_predictor_create(agent.target_model, NULL, &agent.target));

        const int steps = train(&agent);
        printf("seed %u: %s after %d steps\n", seed, steps ? "solved" : "not solved",
               steps ? steps : MOST_STEPS);
        solved += steps > 0;

        snn_predictor_free(agent.target);
        snn_predictor_free(agent.policy);
        snn_trainer_free(agent.trainer);
        snn_model_free(agent.target_model);
        snn_model_free(agent.model);
    }
    printf("solved on %d seeds of %d\n", solved, SEEDS);
    return solved < SEEDS;
}
