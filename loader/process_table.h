/* Follows the recorded processes: their lives, their mappings, and the start of their runtimes. */
#pragma once

#include "loader/source_set.h"

typedef struct ProcessTable ProcessTable;

/* Borrows both, and fills `recorder->processes`. */
ProcessTable *process_table_new(Recorder *recorder, SourceSet *sources, ModuleCache *modules,
                                bool all_lines);
void process_table_free(ProcessTable *table);

/* Starts to record a running process. Takes `space`, which was opened at `opened_at`. */
Process *process_table_attach(ProcessTable *table, AddressSpace *space, uint64_t opened_at);

bool process_table_tracks(const ProcessTable *table, pid_t pid);

/* The process that a record comes from, with its runtime validated if it now can be. */
Process *process_table_get(ProcessTable *table, const struct record_header *record);

/* Takes in a RECORD_EXEC, RECORD_THREAD_*, RECORD_PROCESS_END or RECORD_DOMAIN_UNLOADED. */
void process_table_add(ProcessTable *table, const struct record_header *record);

/* A MappingHandler whose data is the table. */
void process_table_map(pid_t pid, const Mapping *mapping, uint64_t time, void *table);

/* Looks again at each runtime that is starting. True if there still is one. */
bool process_table_poll(ProcessTable *table);

/* Describes the processes in the Profile, and drops what has ended. */
void process_table_flush(ProcessTable *table, uint64_t now);

/* The first makes BPF ignore them all. The second, once the ring has been read, lets them go. */
void process_table_untrack(ProcessTable *table);
void process_table_end_all(ProcessTable *table, uint64_t now);

/* The application of the first process that was seen to load Mono, or nullptr. */
const char *process_table_application(const ProcessTable *table);
