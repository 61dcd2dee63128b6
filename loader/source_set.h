/* The sources that one recording uses, with their state and their probes. */
#pragma once

#include "loader/source.h"

typedef struct SourceSet SourceSet;

/* From "cpu,alloc", or nullptr for the default, to a bit set of EventKinds. */
bool source_set_parse_events(const char *list, uint32_t *events, GError **error);

/* Selects their programs and prepares them. Borrows `recorder`. */
SourceSet *source_set_new(Recorder *recorder, uint32_t events, GError **error);
void source_set_free(SourceSet *set);

/* Each of these calls the callback of that name on every source. */
bool source_set_start(SourceSet *set, GError **error);
void source_set_process_ready(SourceSet *set, Process *process);
void source_set_process_ended(SourceSet *set, Process *process, uint64_t time);
void source_set_record(SourceSet *set, Process *process, const struct record_header *record,
                       size_t size);
uint64_t source_set_tick(SourceSet *set, uint64_t now);
void source_set_stop(SourceSet *set, uint64_t now);
void source_set_flush(SourceSet *set, uint64_t now);

/* Adds to the Profile's counts of what was taken and lost. False if there was nothing to add. */
bool source_set_count(SourceSet *set);

/* Places every probe in the runtime `module` of `pid`, once. With no source, places none. */
void source_set_attach(SourceSet *set, pid_t pid, Module *module);

/* Adds a notice for each source that could not be attached there. */
void source_set_note_missing(SourceSet *set, pid_t pid, const Module *module);

/* Whether freed code is being noticed there. */
bool source_set_sees_retirements(const SourceSet *set, pid_t pid, const Module *module);

/* Removes the probes of one process, or with 0 of all. */
void source_set_detach(SourceSet *set, pid_t pid);
