/*
 * Holds every thread of a process still. The process gets no signal and its parent sees nothing.
 * It runs on when we end the pause, and also if we crash, are killed or are stopped.
 */
#pragma once

#include "loader/heap/registers_x86_64.h"
#include "symres/memory.h"
#include "symres/proc.h"

typedef struct Pause Pause;

typedef struct {
    pid_t tid;
    ThreadRegisters registers;
    bool released; /* the caller's to set, for pause_run_briefly */
    /* The rest is private. */
    bool stopped, gone;
    int signal; /* that it was about to take */
} PausedThread;

/* One at a time. After a failure, some threads are let go only when we exit. */
Pause *pause_begin(const Proc *proc, GError **error);
void pause_end(Pause *pause);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pause, pause_end)

/* As PausedThread. */
GArray *pause_threads(const Pause *pause);

/* Whether the process had been stopped, as by SIGSTOP. It stays so afterwards. */
bool pause_found_stopped(const Pause *pause);

/* Lets the threads marked `released` run for a moment, and holds them again. */
bool pause_run_briefly(Pause *pause, unsigned microseconds, GError **error);

/* Fast for large reads, and safe to use from several threads. Valid until the pause ends. */
Memory *pause_memory(Pause *pause);
