/*
 * An event source. Each file of loader/sources/ defines one with SOURCE, and has its BPF programs
 * in bpf/NAME.bpf.c. Every callback is optional.
 */
#pragma once

#include "loader/clock.h"
#include "loader/error.h"
#include "loader/stack_table.h"
#include "loader/uprobes.h"

#include <sys/resource.h>

/* What the sources work with. */
typedef struct {
    Journal journal;
    Programs *programs;
    struct mprof_bpf *bpf;
    Prober *prober; /* these two: nullptr until the programs are loaded */
    StackTable *stacks;
    GHashTable *processes;   /* the live ones, by serial number */
    uint64_t ticks[SOURCES]; /* when each source's is due; it may bring its own forward */
    unsigned frequency;
    uint64_t planned; /* how long recording is going to last, or 0 if that is not known */
    /* Both nullptr when attaching. `prepare` may change what the launched program gets. */
    GStrv environment;
    const char *const *command;
    struct rlimit descriptor_limit; /* as it was before we raised it */
} Recorder;

/* A runtime's file in one pid. It may not be mapped yet, and stays through an exec. */
typedef struct {
    pid_t pid;
    Module *module;
} ProbeTarget;

typedef struct {
    const char *program; /* nullptr ends a list */
    ProbeEvent event;
    uint32_t tag;
    uint32_t ignored; /* bit set of first arguments; a site that always has one is not probed */
} SourceProbe;

typedef struct {
    EventKind event; /* whose name is also that of its group of programs */
    enum source_id id;
    bool by_default;
    size_t state_size; /* of the zeroed `state` that each callback gets */

    /* Attached for each ProbeTarget: all of them, or none and a notice. */
    const SourceProbe *probes;

    /* If the runtime counts the event, each process gets a Pacer. `paced` follows each of its
     * ticks. */
    uint64_t (*counter)(Module *module, const MonoRuntime *runtime, Memory *memory);
    PacerBudget budget;
    void (*paced)(Recorder *recorder, void *state, Process *process, uint64_t now);

    /* Extra options of `record`, and whether they ask for this source without --events. */
    const GOptionEntry *options;
    bool (*requested)(void);

    /* Before the programs are loaded, and after. */
    bool (*prepare)(Recorder *recorder, void *state, GError **error);
    bool (*start)(Recorder *recorder, void *state, GError **error);

    /* For probes that the list cannot describe. A failure becomes a notice. */
    bool (*attach)(Recorder *recorder, void *state, const ProbeTarget *target, GError **error);
    void (*detach)(Recorder *recorder, void *state, const ProbeTarget *target);

    /* Its runtime has been validated; and it, whether Mono or not, has ended or is let go. */
    void (*process_ready)(Recorder *recorder, void *state, Process *process);
    void (*process_ended)(Recorder *recorder, void *state, Process *process, uint64_t time);

    /* A record whose type is `id`. */
    void (*record)(Recorder *recorder, void *state, Process *process,
                   const struct record_header *record, size_t size);

    /* Called at the start and then when due. Gives the next time that it is, or NEVER. */
    uint64_t (*tick)(Recorder *recorder, void *state, uint64_t now);

    /* About once a second, before the samples are written. Look up the stack keys you keep. */
    void (*flush)(Recorder *recorder, void *state, uint64_t now);

    /* Recording ends. The ring is read once more, and then each live process is let go. */
    void (*stop)(Recorder *recorder, void *state, uint64_t now);
    void (*release)(void *state);
} Source;

#define SOURCE(name, ...)                                                                          \
    static const Source name##_source = {__VA_ARGS__};                                             \
    static const Source *const name##_entry __attribute__((used, section("sources"))) =            \
        &name##_source

extern const Source *const __start_sources[], *const __stop_sources[];

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that it declares */
#define FOR_EACH_SOURCE(source)                                                                    \
    for (const Source *const *source = __start_sources; source < __stop_sources; source++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* For a Sample made in user space rather than from an event_send, so that it counts as taken. */
static inline void recorder_add_own_sample(Recorder *recorder, EventKind event,
                                           const Sample *sample)
{
    profile_info(recorder->journal.profile)->taken[event]++;
    profile_add_sample(recorder->journal.profile, event, sample);
}
