/* A recorded process, from its fork or exec to its exec or exit, and its threads. */
#pragma once

#include "bpf/shared.h"
#include "loader/journal.h"
#include "loader/pacer.h"
#include "symres/mono/threads.h"
#include "symres/symbolizer.h"

typedef struct {
    uint32_t serial;
    pid_t pid;
    Journal *journal;
    /* These two are nullptr if it had gone before we could look. */
    AddressSpace *space;
    Symbolizer *symbolizer;
    /* These two are nullptr until its runtime has been validated. */
    MonoRuntime *runtime;
    MonoThreads *mono_threads;
    Pacer *pacers[SOURCES]; /* or nullptr */
    uint64_t threads_started;

    /* The rest is not for sources. */
    uint64_t opened_at, cache_cleared_at, next_validation;
    unsigned failed_validations;
    bool missed_at_flush;
    Memory *cache;
    char *name;
    ProcessId id;
    unsigned generation;
    GHashTable *threads, *classes;
    guint assemblies_listed;
    bool runtime_settled; /* it has been found valid or invalid */
    struct mono_runtime unwind_runtime;
} Process;

/* Takes `space`, which may be nullptr. `name` stands in for the application's name then. */
Process *process_new(Journal *journal, uint32_t serial, pid_t pid, AddressSpace *space,
                     const char *name, bool all_lines);
void process_free(Process *process);

/* Its memory, cached, but no older than `time`. Only for a process that has a `space`. */
Memory *process_memory(Process *process, uint64_t time);

/* The same, with the copies in a record laid over it. It borrows the record. */
Memory *process_overlay(Process *process, const struct name_record *record);

/* Call when the runtime has been validated. It learns the names of the threads that exist. */
void process_adopt_runtime(Process *process, MonoRuntime *runtime);

/* Brings what the Profile says of the process and its files up to date. */
void process_describe(Process *process);

/* The thread's id in the current Profile. */
ThreadId process_thread(Process *process, pid_t tid);

/* The thread whose fs base is `thread_pointer`, or 0. */
pid_t process_find_thread(const Process *process, uint64_t thread_pointer);

/* Takes in a RECORD_THREAD_*. */
void process_update_thread(Process *process, const struct task_record *record);

/* A thread is kept a while after its end, for the samples of its last moments. */
void process_drop_threads(Process *process, uint64_t ended_before);

/* The name of a MonoClass, or "[unknown]". It is surest for one that capture_class announced. */
StringId process_class_name(Process *process, uint64_t klass);

/* The same, or nullptr, for a class that existed at `time`. Use the name before the next call. */
const char *process_find_class(Process *process, uint64_t klass, uint64_t time);

/* Takes in a RECORD_CLASS. */
void process_add_class(Process *process, const struct name_record *record);

/* Drops names that are kept by address, since a domain has been unloaded. */
void process_forget_names(Process *process);

/* A sample with the record's time and thread, and a value and count of 1. */
Sample process_sample(Process *process, const struct record_header *header);
