/* The places in a stripped runtime where a uprobe sees an event, and where its arguments are. */
#pragma once

#include "symres/elf_file.h"

/* The arguments of each follow its name. */
typedef enum {
    PROBE_JIT_BEGIN,          /* method */
    PROBE_JIT_DONE,           /* method, jit info */
    PROBE_JIT_FAILED,         /* method */
    PROBE_GC_EVENT,           /* MonoProfilerGCEvent, generation */
    PROBE_MONITOR_CONTENTION, /* object */
    PROBE_MONITOR_ACQUIRED,   /* object */
    PROBE_MONITOR_FAILED,     /* object */
    PROBE_EXCEPTION_THROW,    /* object */
    PROBE_THREAD_NAME,        /* pthread_t, UTF-8 name */
    PROBE_DOMAIN_UNLOADED,    /* domain */
    PROBE_METHOD_FREE,        /* method */
    PROBE_SHUTDOWN,           /* none */
    PROBE_EVENTS,
} ProbeEvent;

/* A conditional jump, which the kernel emulates. The first argument is always known; a later one
 * is PROBE_ARGUMENT_NONE at the few sites where Mono has yet to compute it. */
typedef struct {
    uint64_t address; /* in the file */
    struct probe_argument arguments[PROBE_ARGUMENTS];
} ProbeSite;

typedef struct ProbeSites ProbeSites;

ProbeSites *probe_sites_new(ElfFile *runtime);
void probe_sites_free(ProbeSites *sites);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeSites, probe_sites_free)

/* The event's sites as ProbeSite, found on first use; nullptr, saying why, if this build has none.
 */
const GArray *probe_sites_find(ProbeSites *sites, ProbeEvent event, GError **error);

/* As AddressRange: the functions that raise an event, which need not be a ProbeEvent. */
GArray *probe_sites_raising_functions(ProbeSites *sites, const char *event);

const char *probe_event_name(ProbeEvent event); /* as Mono names it: "jit_begin" */
