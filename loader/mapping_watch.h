/*
 * The kernel's notices of new executable mappings. Unlike /proc/PID/maps they have a time, cost
 * the target no lock, and are still there when it has gone.
 */
#pragma once

#include "loader/programs.h"
#include "symres/maps.h"

typedef struct MappingWatch MappingWatch;

/* `mapping` is nullptr, and `pid` 0, when notices were lost. */
typedef void (*MappingHandler)(pid_t pid, const Mapping *mapping, uint64_t time, void *data);

MappingWatch *mapping_watch_new(MappingHandler handler, void *data, GError **error);
void mapping_watch_free(MappingWatch *watch);

/*
 * Whether notices have come lately, so that more must be fetched soon and unprompted. If not, the
 * descriptor becomes readable with the next.
 */
bool mapping_watch_is_busy(MappingWatch *watch);
int mapping_watch_fd(const MappingWatch *watch);

/* Hands over, oldest first, those from before `time`. They may be of any process. */
void mapping_watch_deliver(MappingWatch *watch, uint64_t time);
