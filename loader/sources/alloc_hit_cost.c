#include "loader/sources/alloc_hit_cost.h"

#include "symres/x86/allocator_code.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#define OWN_FILE "/proc/self/exe"

enum {
    TYPICAL_HIT_NS = 800,
    ROUNDS = 8, /* the quickest counts, since we may be interrupted */
    HITS_PER_ROUND = 16,
};

static volatile bool never;

/* Its test gives the probe an instruction that the kernel emulates, as at the real sites. */
static void __attribute__((noinline)) decoy(void)
{
    if (never)
        abort();
}

static uint64_t time_hits(void)
{
    uint64_t least = NEVER;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t began = clock_now();
        for (int hit = 0; hit < HITS_PER_ROUND; hit++)
            decoy();
        least = MIN(least, clock_now() - began);
    }
    return least / HITS_PER_ROUND;
}

AllocDecoy alloc_hit_cost(Recorder *recorder, unsigned slot)
{
    g_autoptr(ModuleCache) cache = module_cache_new();
    int fd = open(OWN_FILE, O_RDONLY | O_CLOEXEC);
    g_autoptr(Module) self = fd < 0 ? nullptr : module_cache_open(cache, fd, OWN_FILE, nullptr);
    ProbeSite site = {};
    if (!self || !x86_find_entry(module_file(self), (uintptr_t)decoy - _r_debug.r_map->l_addr, 0,
                                 &site.address))
        return (AllocDecoy){.hit_ns = TYPICAL_HIT_NS};
    Uprobes *probe =
        uprobes_new(recorder->prober, getpid(), self, recorder->bpf->progs.alloc_slow_path);
    union alloc_tag tag = {{.role = ALLOC_ROLE_NURSERY, .gate = slot}};
    bool placed = uprobes_add(probe, &site, 1, tag.bits, nullptr) && uprobes_attach(probe, nullptr);
    return (AllocDecoy){placed ? time_hits() : TYPICAL_HIT_NS, probe};
}
