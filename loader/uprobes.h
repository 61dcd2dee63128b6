/* One BPF program on a set of sites in one process. Never return probes: they break Mono. */
#pragma once

#include "loader/programs.h"
#include "symres/module.h"

typedef struct Prober Prober;
typedef struct Uprobes Uprobes;

/* Borrows `programs`, which must be loaded. */
Prober *prober_new(Programs *programs);

/* Waits until every probe is gone. Free the Uprobes first. */
void prober_free(Prober *prober);

/* An empty set for a file that `pid` has mapped, or will map. */
Uprobes *uprobes_new(Prober *prober, pid_t pid, Module *module, const struct bpf_program *program);

/* Adds sites, for which the program sees `tag` in probe.site. Call it before the first attach. */
bool uprobes_add(Uprobes *uprobes, const ProbeSite *sites, size_t count, uint32_t tag,
                 GError **error);

/* These two can alternate. Detaching returns at once, and takes the kernel tens of milliseconds. */
bool uprobes_attach(Uprobes *uprobes, GError **error);
void uprobes_detach(Uprobes *uprobes);

/* The same, but the probes stay until `time`, by clock_now, which should be soon. */
void uprobes_detach_at(Uprobes *uprobes, uint64_t time);

/* Whether probes that were detached may still be hit. */
bool uprobes_are_closing(const Uprobes *uprobes);

void uprobes_free(Uprobes *uprobes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Uprobes, uprobes_free)
