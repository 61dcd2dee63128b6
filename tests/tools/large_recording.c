/*
 * large_recording SAMPLES STACKS > FILE: a made-up recording of a busy server, for timing reports.
 * It has SAMPLES CPU samples over about STACKS distinct stacks, and fewer of the default events.
 */
#include "reports/recording.h"

#include <stdio.h>
#include <unistd.h>

enum {
    THREADS = 16,
    FREQUENCY = 999,
    CLASSES = 200,
    METHODS_PER_CLASS = 12,
    STACKS_PER_METHOD = 10,
    USUAL_DEPTH = 30,
    SAMPLES_PER_FLUSH = THREADS * FREQUENCY,
    NANOSECONDS_PER_SAMPLE = 1000000000 / SAMPLES_PER_FLUSH,
};

/* One for each `period` CPU samples. */
static const struct {
    EventKind event;
    uint32_t period, largest_value, flags;
} other_events[] = {
    {EVENT_ALLOC, 10, 1 << 20, SAMPLE_ESTIMATED},
    {EVENT_LOCK, 100, 2000000, 0},
    {EVENT_EXCEPTION, 200, 1, 0},
    {EVENT_JIT, 500, 3000000, 0},
    {EVENT_GC, 1000, 20000000, 0},
};

static Profile *profile;
static GRand *dice;

/* Below `count`, and mostly small: a few things are hot and many are rare. */
static uint32_t skewed(uint32_t count)
{
    double x = g_rand_double(dice);
    return x * x * x * count;
}

static StringId numbered(const char *prefix, uint32_t number)
{
    g_autofree char *text = g_strdup_printf("%s%u", prefix, number);
    return profile_add_string(profile, text);
}

static FrameId method(uint32_t number)
{
    uint32_t owner = number / METHODS_PER_CLASS;
    g_autofree char *name = g_strdup_printf("Shop.Part%u:Step%u (int,string)", owner, number);
    Frame frame = {FRAME_MANAGED,
                   profile_add_string(profile, name),
                   numbered("Plugin", owner % 7),
                   numbered("Shop.Part", owner),
                   profile_add_string(profile, "Shop"),
                   numbered("/src/Part", owner),
                   .line = 10 + number % METHODS_PER_CLASS * 20 + skewed(3)};
    return profile_add_frame(profile, &frame);
}

/* Each new stack shares the root of an earlier one, and then goes its own way. */
static StackId *make_stacks(uint32_t count)
{
    StackId *stacks = g_new0(StackId, count);
    uint32_t methods = 50 + count / STACKS_PER_METHOD;
    for (uint32_t i = 0; i < count; i++) {
        StackId stack = stacks[skewed(i)];
        uint32_t own = i ? 1 + skewed(USUAL_DEPTH / 2) : USUAL_DEPTH;
        for (uint32_t up = 0; up < own; up++)
            stack = profile_stack_caller(profile, stack);
        for (uint32_t down = 0; down < own; down++)
            stack = profile_add_stack(profile, stack, method(skewed(methods)));
        stacks[i] = stack;
    }
    return stacks;
}

static void add(EventKind event, const Sample *sample)
{
    profile_add_sample(profile, event, sample);
    profile_info(profile)->taken[event]++;
}

static void add_others(uint64_t index, const Sample *cpu)
{
    for (size_t i = 0; i < G_N_ELEMENTS(other_events); i++) {
        if (index % other_events[i].period)
            continue;
        EventKind event = other_events[i].event;
        Sample sample = *cpu;
        sample.value = 1 + skewed(other_events[i].largest_value);
        sample.count = event == EVENT_ALLOC ? 1 + sample.value / 48 : 1;
        sample.flags = other_events[i].flags;
        sample.peer_thread = event == EVENT_LOCK ? sample.thread % THREADS + 1 : 0;
        if (event == EVENT_GC)
            sample.stack = 0;
        if (event == EVENT_JIT)
            sample.stack = profile_add_stack(profile, 0, profile_stack_frame(profile, cpu->stack));
        else
            sample.label = event == EVENT_GC ? numbered("gen", skewed(2))
                                             : numbered("Shop.Item", skewed(CLASSES));
        add(event, &sample);
    }
}

int main(int argc, char **argv)
{
    guint64 samples, count;
    if (argc != 3 || !g_ascii_string_to_unsigned(argv[1], 10, 1, G_MAXUINT32, &samples, nullptr) ||
        !g_ascii_string_to_unsigned(argv[2], 10, 1, G_MAXINT32, &count, nullptr)) {
        fputs("usage: large_recording SAMPLES STACKS > FILE\n", stderr);
        return 2;
    }
    profile = profile_new();
    dice = g_rand_new_with_seed(1);
    profile_info(profile)->frequency = FREQUENCY;
    ProfileProcess process = {.pid = 1000, .name = profile_add_string(profile, "shop")};
    profile_set_process(profile, 0, &process);
    for (uint32_t i = 0; i < THREADS; i++)
        profile_set_thread(profile, 0,
                           &(ProfileThread){1, 1000 + i, .name = numbered("Worker ", i)});
    g_autofree StackId *stacks = make_stacks(count);
    g_autoptr(RecordingWriter) writer = recording_writer_new(STDOUT_FILENO, "standard output");
    for (uint64_t i = 0; i < samples; i++) {
        Sample cpu = {.time = i * NANOSECONDS_PER_SAMPLE + skewed(NANOSECONDS_PER_SAMPLE),
                      .value = 1,
                      .count = 1,
                      .thread = 1 + i % THREADS,
                      .stack = stacks[i < count ? i : skewed(count)]};
        add(EVENT_CPU, &cpu);
        add_others(i, &cpu);
        profile_info(profile)->duration = (i + 1) * NANOSECONDS_PER_SAMPLE;
        if (i % SAMPLES_PER_FLUSH == 0 && !recording_writer_flush(writer, profile, nullptr))
            return 1;
    }
    return !recording_writer_finish(writer, profile, nullptr);
}
