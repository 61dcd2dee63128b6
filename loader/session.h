/* One recording: the BPF programs, the processes that they watch, and the Profile that results. */
#pragma once

#include "loader/source.h"

typedef struct Session Session;

typedef struct {
    uint32_t events; /* from source_set_parse_events; 0 just to walk stacks */
    unsigned frequency;
    uint64_t planned; /* as in Recorder */
    bool all_lines;
    const char *extra_group;    /* of programs to load besides the sources'; or nullptr */
    const char *const *command; /* that is going to be launched; or nullptr */
    unsigned generation_limit;  /* 0 for the default */
    ProgramOptions programs;
} SessionOptions;

#define DEFAULT_FREQUENCY 199

Session *session_new(const SessionOptions *options, GError **error);

/* Returns once no probe is left. */
void session_free(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

Recorder *session_recorder(Session *session);

/* Starts the clock and raises our priority, so fork first. The next two calls do it themselves. */
void session_begin(Session *session);

/* Starts on a running process. Unless `any_runtime`, it must be Mono or have a perf map. */
Process *session_attach(Session *session, pid_t pid, bool any_runtime, GError **error);

/* Starts on our child `pid` at its exec, with probes ready in the runtimes it is likely to run. */
void session_expect_exec(Session *session, pid_t pid);

bool session_records(const Session *session, pid_t pid);

/* Takes in events until `deadline` by clock_now, or until one of `fds` is readable: then true. */
bool session_run(Session *session, uint64_t deadline, const int *fds, size_t count);

/* Brings the Profile up to date, to be written or shown. Call it about once a second. */
Profile *session_flush(Session *session);

/* Ends recording, and gives the Profile for the last time. */
Profile *session_stop(Session *session);

/* Whether it is time for session_renew, to keep memory flat. */
bool session_is_large(const Session *session);

/* After a flush, goes on with an empty Profile: of the same recording, or of a new one. */
void session_renew(Session *session, bool new_recording);

/* The application of the first process that was seen to load Mono, or nullptr. */
const char *session_application(const Session *session);
