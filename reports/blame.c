#include "reports/blame.h"

#include "reports/intern_table.h"
#include "reports/patterns.h"

#include <string.h>

/* Rising: a frame takes the blame from any below it, unless that one ranks higher. */
typedef enum {
    RANK_RUNTIME,
    RANK_LIBRARY,
    RANK_OWN,
} Rank;

struct Blame {
    const Profile *profile;
    FrameId *groups, *owners; /* by frame, and by thread */
    StackId *sites, *callers; /* by stack */
};

/* Framework code waits and opens files on someone's behalf, but what it allocates is its own doing.
 */
BlameRule blame_rule_for(EventKind event)
{
    return event == EVENT_WALL || event == EVENT_FILE || event == EVENT_PATH ? BLAME_APPLICATION
                                                                             : BLAME_MANAGED;
}

static char *assembly_name(const char *file)
{
    bool has_extension = g_str_has_suffix(file, ".dll") || g_str_has_suffix(file, ".exe");
    return g_strndup(file, strlen(file) - (has_extension ? strlen(".dll") : 0));
}

static GHashTable *list_gac(const Profile *profile)
{
    GHashTable *gac = g_hash_table_new_full(intern_hash_string, g_str_equal, g_free, nullptr);
    size_t count;
    const ProfileModule *modules = profile_modules(profile, &count);
    for (size_t i = 0; i < count; i++) {
        const char *path = profile_string(profile, modules[i].path);
        if (strstr(path, "/mono/gac/"))
            g_hash_table_add(gac, assembly_name(strrchr(path, '/') + 1));
    }
    return gac;
}

static bool is_framework(const char *module, GHashTable *gac)
{
    g_autofree char *name = assembly_name(module);
    return !strcmp(name, "mscorlib") || !strcmp(name, "System") ||
           g_str_has_prefix(name, "System.") || g_str_has_prefix(name, "Mono.") ||
           g_hash_table_contains(gac, name);
}

/* A marker counts as the user's own: the code behind "[unknown]" may be. */
static Rank rank_of(const Report *report, const Frame *frame, GHashTable *gac)
{
    if (frame->kind != FRAME_MANAGED)
        return frame->kind == FRAME_MARKER ? RANK_OWN : RANK_RUNTIME;
    const char *name = profile_string(report->profile, frame->name);
    const char *module = profile_string(report->profile, frame->module);
    bool is_library = g_str_has_prefix(name, "System.Threading.Monitor:") ||
                      patterns_match(report->options.libraries, name) ||
                      patterns_match(report->options.libraries, module) ||
                      (gac && is_framework(module, gac));
    return is_library ? RANK_LIBRARY : RANK_OWN;
}

static void find_sites(Blame *blame, const uint8_t *ranks)
{
    const Profile *profile = blame->profile;
    for (StackId id = 1; id <= profile_stack_count(profile); id++) {
        StackId caller = profile_stack_caller(profile, id), below = blame->sites[caller];
        FrameId frame = profile_stack_frame(profile, id);
        /* "[truncated]" at the root is not code, and hides no method above it. */
        bool is_root_marker = !caller && profile_frame(profile, frame)->kind == FRAME_MARKER;
        Rank rank = is_root_marker ? RANK_RUNTIME : ranks[frame];
        blame->sites[id] = rank && rank >= ranks[profile_stack_frame(profile, below)] ? id : below;
        /* With no managed code below, the kernel is blamed on the function that entered it. */
        StackId from = below ? below : caller;
        if (!below &&
            profile_frame(profile, profile_stack_frame(profile, caller))->kind == FRAME_KERNEL &&
            blame->callers[caller])
            from = blame->callers[caller];
        blame->callers[id] =
            from && blame_leaf(blame, from) == blame->groups[frame] ? blame->callers[from] : from;
    }
}

Blame *blame_new(Profile *names, const Report *report, BlameRule rule)
{
    const Profile *profile = report->profile;
    Grouping by = report->options.by;
    size_t frames = profile_frame_count(profile) + 1, stacks = profile_stack_count(profile) + 1;
    Blame *blame = g_new(Blame, 1);
    *blame = (Blame){profile, g_new0(FrameId, frames), nullptr, g_new0(StackId, stacks),
                     g_new0(StackId, stacks)};
    if (grouping_is_by_owner(by)) {
        blame->owners = g_new(FrameId, profile_thread_count(profile) + 1);
        for (ThreadId id = 0; id <= profile_thread_count(profile); id++)
            blame->owners[id] = grouping_owner(by, names, profile, id, report->options.without_ids);
        by = BY_METHOD;
    }
    g_autoptr(GHashTable) gac = rule == BLAME_APPLICATION ? list_gac(profile) : nullptr;
    g_autofree uint8_t *ranks = g_new0(uint8_t, frames);
    for (FrameId id = 0; id < frames; id++) {
        blame->groups[id] = grouping_frame(by, names, profile, id);
        ranks[id] = id ? rank_of(report, profile_frame(profile, id), gac) : RANK_RUNTIME;
    }
    find_sites(blame, ranks);
    return blame;
}

void blame_free(Blame *blame)
{
    g_free(blame->groups);
    g_free(blame->owners);
    g_free(blame->sites);
    g_free(blame->callers);
    g_free(blame);
}

StackId blame_stack(const Blame *blame, StackId stack)
{
    return blame->sites[stack];
}

FrameId blame_leaf(const Blame *blame, StackId stack)
{
    return blame->groups[profile_stack_frame(blame->profile, stack)];
}

FrameId blame_site(const Blame *blame, const Sample *sample)
{
    return blame->owners ? blame->owners[sample->thread]
                         : blame_leaf(blame, blame->sites[sample->stack] ?: sample->stack);
}

FrameId blame_peer(const Blame *blame, const Sample *sample)
{
    StackId stack = sample->peer_stack;
    return stack ? blame_leaf(blame, blame->sites[stack] ?: stack) : 0;
}

FrameId blame_caller(const Blame *blame, StackId stack)
{
    return blame->callers[stack] ? blame_leaf(blame, blame->callers[stack]) : 0;
}

Sites blame_sites(const Blame *blame, EventKind event)
{
    Sites sites = {.sites = tally_new(), .labels = tally_new(), .callers = tally_new()};
    for (size_t i = 0; i < profile_sample_count(blame->profile, event); i++) {
        Sample sample = profile_sample(blame->profile, event, i);
        FrameId site = blame_site(blame, &sample);
        totals_add_sample(&sites.totals, &sample);
        tally_add(sites.sites, site, 0, &sample);
        tally_add(sites.labels, site, sample.label, &sample);
        if (!blame->owners)
            tally_add(sites.callers, site,
                      blame_caller(blame, blame->sites[sample.stack] ?: sample.stack), &sample);
    }
    return sites;
}

void sites_clear(Sites *sites)
{
    g_clear_pointer(&sites->sites, tally_free);
    g_clear_pointer(&sites->labels, tally_free);
    g_clear_pointer(&sites->callers, tally_free);
}
