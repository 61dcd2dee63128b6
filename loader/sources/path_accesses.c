/*
 * A thread's failures belong to one call while they come from the same place in the program,
 * through the same method of corlib, and the first of them has not come round again.
 *
 * Having missed a file, corlib asks about its folder with `stat`, to choose an exception or before
 * it creates the file. The runtime does so with `access`, only to choose an error code.
 * MONO_IOMAP lists folders itself, and confirms the spelling that it finds with `access`.
 */
#include "loader/sources/path_accesses.h"

#include "loader/sources/file_name.h"
#include "loader/sources/held_sample.h"
#include "symres/windows_path.h"

#include <string.h>
#include <sys/syscall.h>

/* What a thread's latest call has failed to find. */
typedef struct {
    Process *process;
    HeldSample first; /* its first failure; `peer_stack` is the origin of `path` */
    uint64_t caller;
    uint32_t syscall;
    char *path;
    HeldSample wrong; /* not yet written, if `existing` is set */
    char *existing;
} Call;

typedef struct {
    Process *process;
    const struct path_access_record *access;
    const char *path; /* absolute */
    StackId stack;
    const char *unseen;
} Failure;

struct PathAccesses {
    Recorder *recorder;
    PathCalls *calls;
    PathOrigins *origins;
    WindowsPaths *windows_paths;
    GHashTable *by_thread; /* Call, by tid */
};

static void call_free(void *data)
{
    Call *call = data;
    g_free(call->path);
    g_free(call->existing);
    g_free(call);
}

PathAccesses *path_accesses_new(Recorder *recorder, PathCalls *calls, PathOrigins *origins)
{
    PathAccesses *accesses = g_new(PathAccesses, 1);
    *accesses = (PathAccesses){recorder, calls, origins, windows_paths_new(),
                               g_hash_table_new_full(nullptr, nullptr, nullptr, call_free)};
    return accesses;
}

void path_accesses_free(PathAccesses *accesses)
{
    g_hash_table_unref(accesses->by_thread);
    windows_paths_free(accesses->windows_paths);
    g_free(accesses);
}

static void write_wrong(PathAccesses *accesses, Call *call)
{
    if (call->existing)
        recorder_add_own_sample(accesses->recorder, EVENT_PATH,
                                held_sample_get(&call->wrong, call->process));
    g_clear_pointer(&call->existing, g_free);
}

static bool is_separator(char c)
{
    return c == '/' || c == '\\';
}

/* Whether `outer` is `path` or one of its folders. Under MONO_IOMAP, corlib turns backslashes. */
static bool leads_to(const char *outer, const char *path)
{
    for (; *outer; outer++, path++)
        if (*outer != *path && !(is_separator(*outer) && is_separator(*path)))
            return !*path && !strcmp(outer, "/");
    return !*path || is_separator(*path) || is_separator(path[-1]);
}

static bool continues(PathAccesses *accesses, Call *call, const Failure *failure)
{
    if (!call || call->process != failure->process)
        return false;
    StackId first = held_sample_get(&call->first, call->process)->stack;
    PathCall began = path_calls_find(accesses->calls, first);
    PathCall now = path_calls_find(accesses->calls, failure->stack);
    bool same_syscall =
        failure->access->syscall == call->syscall && failure->access->caller == call->caller;
    if (!began.whole || !now.whole)
        return !same_syscall;
    return began.site == now.site && began.callee == now.callee &&
           !(same_syscall && failure->stack == first);
}

static Call *begin_call(PathAccesses *accesses, const Failure *failure)
{
    const struct path_access_record *access = failure->access;
    Call *call = g_new(Call, 1);
    *call = (Call){failure->process, held_sample_new(failure->process, &access->header),
                   access->caller, access->syscall, .path = g_strdup(failure->path)};
    call->first.sample.stack = failure->stack;
    call->first.sample.peer_stack = path_origins_find(accesses->origins, access);
    g_hash_table_insert(accesses->by_thread, GUINT_TO_POINTER(access->header.tid), call);
    return call;
}

static char *find_existing(PathAccesses *accesses, const Failure *failure)
{
    const struct record_header *header = &failure->access->header;
    return windows_paths_find(accesses->windows_paths, address_space_proc(failure->process->space),
                              failure->path, header->kind == PATH_NOT_CREATED,
                              g_get_real_time() - (clock_now() - header->time) / 1000);
}

/* Takes `existing`, which may be nullptr. */
static void set_wrong(Call *call, const Failure *failure, char *existing)
{
    if (!(call->existing = existing))
        return;
    Process *process = call->process;
    StackId origin = held_sample_get(&call->first, process)->peer_stack;
    call->wrong = held_sample_new(process, &failure->access->header);
    Sample *sample = &call->wrong.sample;
    sample->label = journal_string(process->journal, failure->path);
    sample->detail = journal_string(process->journal, existing);
    sample->stack = failure->stack;
    sample->peer_stack = origin ? origin : journal_marker(process->journal, 0, failure->unseen);
}

static void add_failure(PathAccesses *accesses, Call *call, const Failure *failure)
{
    const struct path_access_record *access = failure->access;
    bool same_call = continues(accesses, call, failure);
    if (same_call && leads_to(failure->path, call->path)) {
        if (!call->existing && access->syscall != SYS_access &&
            (access->header.kind == PATH_NOT_CREATED || strcmp(failure->path, call->path) != 0))
            set_wrong(call, failure, find_existing(accesses, failure));
        return;
    }
    /* A listing goes on to the files in its folder, and a copy to its destination and back. */
    bool counted = same_call && call->existing;
    if (counted && leads_to(call->path, failure->path))
        return;
    char *existing = find_existing(accesses, failure);
    if (counted && !existing)
        return;
    if (call)
        write_wrong(accesses, call);
    set_wrong(begin_call(accesses, failure), failure, existing);
}

static void note_repair(Call *call, const char *found)
{
    g_autofree char *normal = g_canonicalize_filename(found, "/");
    if (call && call->existing && !strcmp(normal, call->existing))
        call->wrong.sample.flags |= SAMPLE_REMAPPED;
}

void path_accesses_add(PathAccesses *accesses, Process *process,
                       const struct path_access_record *access, const char *unseen)
{
    g_autofree char *path = file_name_absolute(&access->name);
    Call *call = g_hash_table_lookup(accesses->by_thread, GUINT_TO_POINTER(access->header.tid));
    if (!process->space || *path != '/')
        return;
    Failure failure = {process, access, path,
                       stack_table_find(accesses->recorder->stacks, access->stack), unseen};
    if (access->header.kind == PATH_FOUND)
        note_repair(call, path);
    else if (path_calls_find(accesses->calls, failure.stack).work != CORLIB_TESTING_CASE)
        add_failure(accesses, call, &failure);
}

void path_accesses_settle(PathAccesses *accesses, Process *process, uint64_t time)
{
    GHashTableIter each;
    void *value;
    for (g_hash_table_iter_init(&each, accesses->by_thread);
         g_hash_table_iter_next(&each, nullptr, &value);) {
        Call *call = value;
        if (call->process == process && call->first.time < time) {
            write_wrong(accesses, call);
            g_hash_table_iter_remove(&each);
        } else if (call->process == process) {
            held_sample_get(&call->first, process);
            if (call->existing)
                held_sample_get(&call->wrong, process);
        }
    }
}
