#include "loader/sources/path_origins.h"

#include "loader/sources/file_name.h"
#include "symres/path_key.h"

#include <string.h>

enum {
    BUCKETS = 1 << 15,
    WAYS = 4,
    RANK_USED = PATH_LIKENESS_BACKSLASH + 1,
    /* Carried into a new Profile, which must stay well below the size at which it is replaced. */
    MOST_STACKS_KEPT = 100000,
};

typedef struct {
    uint64_t key;
    uint64_t stack;       /* of the latest builder, or 0 */
    uint32_t prefixed_in; /* the call that last made it from a relative path, hashed; or 0 */
    uint8_t rank;         /* PathLikeness or RANK_USED; the lowest makes room */
    bool literal, several_sites, several_callers;
} Origin;

struct PathOrigins {
    Journal *journal;
    StackTable *stacks;
    PathCalls *calls;
    unsigned generation;
    Origin buckets[BUCKETS][WAYS]; /* the oldest first */
    bool overflowed[BUCKETS];
};

/* One access's search. */
typedef struct {
    PathOrigins *origins;
    uint32_t process;
    bool maybe_forgotten;
} Query;

PathOrigins *path_origins_new(Journal *journal, StackTable *stacks, PathCalls *calls)
{
    PathOrigins *origins = g_new0(PathOrigins, 1);
    origins->journal = journal;
    origins->stacks = stacks;
    origins->calls = calls;
    origins->generation = journal->generation;
    return origins;
}

void path_origins_free(PathOrigins *origins)
{
    g_free(origins);
}

static PathCall call_of(PathOrigins *origins, uint64_t stack)
{
    return path_calls_find(origins->calls, stack_table_find(origins->stacks, stack));
}

static uint32_t call_hash(PathCall call)
{
    return hash_mix(hash_mix(0, call.site), call.callee) | 1;
}

static Origin *find_origin(PathOrigins *origins, uint64_t key)
{
    Origin *bucket = origins->buckets[key % BUCKETS];
    for (Origin *origin = bucket; origin < bucket + WAYS; origin++)
        if (origin->key == key)
            return origin;
    return nullptr;
}

/* nullptr if all in its bucket are more likely to be asked for. */
static Origin *add_origin(PathOrigins *origins, uint64_t key, PathLikeness rank)
{
    Origin *bucket = origins->buckets[key % BUCKETS], *last = bucket + WAYS - 1, *weakest = bucket;
    for (Origin *origin = bucket; origin <= last; origin++)
        if (origin->rank < weakest->rank)
            weakest = origin;
    origins->overflowed[key % BUCKETS] |= weakest->rank != PATH_LIKENESS_NONE;
    if (weakest->rank > rank && weakest->rank != RANK_USED)
        return nullptr;
    memmove(weakest, weakest + 1, (last - weakest) * sizeof *weakest);
    *last = (Origin){.key = key, .rank = rank};
    return last;
}

static void add_builder(PathOrigins *origins, Origin *origin, uint64_t stack, PathCall call)
{
    if (origin->stack && origin->stack != stack && !origin->several_sites) {
        const Profile *profile = origins->journal->profile;
        StackId before = call_of(origins, origin->stack).site;
        origin->several_callers |= before != call.site;
        origin->several_sites =
            profile_stack_frame(profile, before) != profile_stack_frame(profile, call.site);
    }
    origin->stack = stack;
}

static void add_string(PathOrigins *origins, const struct path_string_record *string,
                       PathSeparator separator, PathLikeness rank, PathCall call)
{
    uint64_t key =
        hash_mix(path_key(string->units, string->length, separator), string->header.process);
    Origin *origin = find_origin(origins, key);
    if (!origin && !(origin = add_origin(origins, key, rank)))
        return;
    if (!string->stack)
        origin->literal = true;
    else if (call.work == CORLIB_PREFIXING_FOLDER)
        origin->prefixed_in = call_hash(call);
    else
        add_builder(origins, origin, string->stack, call);
}

void path_origins_add(PathOrigins *origins, const struct path_string_record *string)
{
    PathLikeness rank = path_likeness(string->units, string->length);
    if (rank == PATH_LIKENESS_NONE)
        return;
    PathCall call = call_of(origins, string->stack);
    /* GetFullPath also concatenates to put back a final slash. */
    if (call.work != CORLIB_OTHER &&
        (call.work != CORLIB_PREFIXING_FOLDER || string->units[string->length - 1] == '/'))
        return;
    add_string(origins, string, PATH_SEPARATOR_SLASH, rank, call);
    if (rank == PATH_LIKENESS_BACKSLASH)
        add_string(origins, string, PATH_SEPARATOR_EITHER, rank, call);
}

static bool is_built(const Origin *origin)
{
    return origin && (origin->stack || origin->literal);
}

/* The string as it is, or else one whose backslashes MONO_IOMAP has had corlib turn. */
static const Origin *look_up(Query *query, const char *path)
{
    Origin *found = nullptr;
    for (PathSeparator separator = 0; separator <= PATH_SEPARATOR_EITHER && !is_built(found);
         separator++) {
        uint64_t key = hash_mix(path_key_of_text(path, separator), query->process);
        Origin *origin = find_origin(query->origins, key);
        query->maybe_forgotten |= query->origins->overflowed[key % BUCKETS];
        if (origin && (!found || is_built(origin)))
            found = origin;
    }
    if (found)
        found->rank = RANK_USED;
    return found;
}

/* Tries each relative path that leads from `folder` to `path`: "a/b", "../here/a/b" and so on. */
static const Origin *look_up_relative(Query *query, const char *path, const char *folder)
{
    g_autoptr(GString) ups = g_string_new(nullptr);
    size_t length = strcmp(folder, "/") != 0 ? strlen(folder) : 0;
    for (;; g_string_append(ups, "../")) {
        if (!strncmp(path, folder, length) && path[length] == '/') {
            g_autofree char *relative = g_strconcat(ups->str, path + length + 1, nullptr);
            const Origin *origin = look_up(query, relative);
            if (is_built(origin))
                return origin;
        }
        if (!length)
            return nullptr;
        length = (const char *)memrchr(folder, '/', length) - folder;
    }
}

static StackId describe(PathOrigins *origins, const Origin *origin, bool ambiguous)
{
    Journal *journal = origins->journal;
    StackId stack = stack_table_find(origins->stacks, origin->stack);
    PathCall call = path_calls_find(origins->calls, stack);
    if (ambiguous || origin->several_sites || (origin->literal && stack))
        return journal_marker(journal, stack, "[ambiguous: built in several places]");
    if (origin->literal)
        return journal_marker(journal, 0, "[a literal]");
    if (!call.site)
        return journal_marker(journal, stack, call.whole ? "[built by the runtime]" : "[unknown]");
    if (origin->several_callers)
        return profile_add_stack(journal->profile, journal_marker(journal, 0, "[several callers]"),
                                 profile_stack_frame(journal->profile, call.site));
    return stack;
}

StackId path_origins_find(PathOrigins *origins, const struct path_access_record *access)
{
    Query query = {origins, access->header.process, false};
    const char *path = access->name.text;
    const Origin *whole = look_up(&query, path);
    if (is_built(whole) && !whole->prefixed_in)
        return describe(origins, whole, false);

    /* Corlib has made this path from a relative one. Was that for this very access? */
    bool prefixed_now = whole && whole->prefixed_in == call_hash(call_of(origins, access->stack));
    if (is_built(whole) && !prefixed_now)
        return describe(origins, whole, true);
    g_autofree char *folder = *path == '/' ? file_name_folder(&access->name) : nullptr;
    const Origin *relative = folder ? look_up_relative(&query, path, folder) : nullptr;
    if (relative)
        return describe(origins, relative, false);
    return query.maybe_forgotten
               ? journal_marker(origins->journal, 0, "[not among the strings remembered]")
               : 0;
}

void path_origins_flush(PathOrigins *origins)
{
    if (origins->generation == origins->journal->generation)
        return;
    origins->generation = origins->journal->generation;
    const Profile *profile = origins->journal->profile;
    uint32_t limit = profile_stack_count(profile) + MOST_STACKS_KEPT;
    for (int rank = RANK_USED; rank > PATH_LIKENESS_NONE; rank--)
        for (size_t i = 0; i < BUCKETS * WAYS && profile_stack_count(profile) < limit; i++)
            if (origins->buckets[i / WAYS][i % WAYS].rank == rank)
                stack_table_find(origins->stacks, origins->buckets[i / WAYS][i % WAYS].stack);
}
