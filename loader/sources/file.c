/*
 * One sample for each open, written when the file's last descriptor is closed or its process ends.
 *
 * Mono runs finalizers after collections and at exit, so a FileStream that nobody disposed of is
 * mostly closed after all. The thread that closes it tells.
 */
#include "bpf/file.h"
#include "loader/source.h"
#include "loader/sources/file_name.h"
#include "loader/sources/held_sample.h"

#include <bpf/bpf.h>
#include <errno.h>

enum {
    FIRST_RESTART_ERROR = 512, /* ERESTARTSYS and its kin, which only tracers see */
};

typedef struct {
    HeldSample held;
    unsigned descriptors;
} OpenFile;

typedef struct {
    GHashTable *tables; /* by pid: a table of OpenFile by descriptor */
    bool stopped;
} State;

static bool prepare([[maybe_unused]] Recorder *recorder, void *state,
                    [[maybe_unused]] GError **error)
{
    ((State *)state)->tables =
        g_hash_table_new_full(nullptr, nullptr, nullptr, (GDestroyNotify)g_hash_table_unref);
    return true;
}

static GHashTable *table_of(State *state, pid_t pid)
{
    GHashTable *table = g_hash_table_lookup(state->tables, GINT_TO_POINTER(pid));
    if (!table) {
        table = g_hash_table_new_full(nullptr, nullptr, nullptr, g_rc_box_release);
        g_hash_table_insert(state->tables, GINT_TO_POINTER(pid), table);
    }
    return table;
}

/* `closing` is the record of the close, or nullptr if there is none. */
static void drop_descriptor(Recorder *recorder, Process *process, OpenFile *file, uint64_t time,
                            const struct file_record *closing, SampleFlags flags)
{
    if (--file->descriptors)
        return;
    Profile *profile = recorder->journal.profile;
    Sample *sample = held_sample_get(&file->held, process);
    sample->extra = time > file->held.time ? time - file->held.time : 0;
    sample->flags = flags;
    if (closing) {
        sample->peer_thread = process_thread(process, closing->header.tid);
        sample->peer_stack = closing->stack
                                 ? stack_table_find(recorder->stacks, closing->stack)
                                 : journal_marker(&recorder->journal, 0, "[caller not sampled]");
        if (closing->by_finalizer &&
            closing->header.tid != profile_thread(profile, sample->thread)->tid)
            sample->flags |= SAMPLE_FINALIZED;
    }
    profile_add_sample(profile, EVENT_FILE, sample);
}

static OpenFile *open_file(Recorder *recorder, Process *process,
                           const struct file_open_record *open)
{
    HeldSample held = held_sample_new(process, &open->step.header);
    g_autofree char *path = file_name_absolute(&open->name);
    held.sample.label = journal_string(&recorder->journal, *path ? path : "[no path]");
    held.sample.stack = stack_table_find(recorder->stacks, open->step.stack);
    if (open->step.descriptor >= 0)
        return g_rc_box_dup(sizeof(OpenFile), &(OpenFile){.held = held});

    int cause = -open->step.descriptor;
    held.sample.detail =
        journal_string(&recorder->journal, g_strerror(cause < FIRST_RESTART_ERROR ? cause : EINTR));
    profile_add_sample(recorder->journal.profile, EVENT_FILE, &held.sample);
    return nullptr;
}

static void record(Recorder *recorder, void *state, Process *process,
                   const struct record_header *header, [[maybe_unused]] size_t size)
{
    const struct file_record *step = (const struct file_record *)header;
    GHashTable *table = table_of(state, process->pid);
    void *descriptor = GINT_TO_POINTER(step->descriptor);

    /* However a number comes to be given out again, what it stood for has been closed. */
    OpenFile *file = g_hash_table_lookup(table, descriptor);
    if (file) {
        drop_descriptor(recorder, process, file, header->time,
                        header->kind == FILE_CLOSED ? step : nullptr, 0);
        g_hash_table_remove(table, descriptor);
    }

    file = nullptr;
    if (header->kind == FILE_OPENED)
        file = open_file(recorder, process, (const struct file_open_record *)header);
    else if (header->kind == FILE_DUPLICATED &&
             (file = g_hash_table_lookup(table, GINT_TO_POINTER(step->original))))
        file = g_rc_box_acquire(file);
    if (file) {
        file->descriptors++;
        g_hash_table_insert(table, descriptor, file);
    }
}

static void process_ended(Recorder *recorder, void *data, Process *process, uint64_t time)
{
    State *state = data;
    uint8_t value;
    bool replaced = !bpf_map_lookup_and_delete_elem(bpf_map__fd(recorder->bpf->maps.file_execs),
                                                    &process->serial, &value);
    if (replaced && !state->stopped)
        return; /* its successor has the descriptors now */

    int followed = bpf_map__fd(recorder->bpf->maps.file_descriptors);
    GHashTableIter each;
    void *descriptor, *file;
    for (g_hash_table_iter_init(&each, table_of(state, process->pid));
         g_hash_table_iter_next(&each, &descriptor, &file);) {
        /* BPF knows of a close even if the ring had no room for it. */
        struct file_key key = {process->pid, GPOINTER_TO_INT(descriptor)};
        bool open = bpf_map_delete_elem(followed, &key) == 0;
        drop_descriptor(recorder, process, file, time, nullptr, open ? SAMPLE_OPEN : 0);
    }
    g_hash_table_remove(state->tables, GINT_TO_POINTER(process->pid));
}

static void flush(Recorder *recorder, void *data, [[maybe_unused]] uint64_t now)
{
    State *state = data;
    GHashTableIter processes, files;
    void *process, *file;
    for (g_hash_table_iter_init(&processes, recorder->processes);
         g_hash_table_iter_next(&processes, nullptr, &process);)
        for (g_hash_table_iter_init(&files, table_of(state, ((Process *)process)->pid));
             g_hash_table_iter_next(&files, nullptr, &file);)
            held_sample_get(&((OpenFile *)file)->held, process);
}

static void stop([[maybe_unused]] Recorder *recorder, void *state, [[maybe_unused]] uint64_t now)
{
    ((State *)state)->stopped = true;
}

static void release(void *state)
{
    g_clear_pointer(&((State *)state)->tables, g_hash_table_unref);
}

SOURCE(file, .event = EVENT_FILE, .id = SOURCE_FILE, .state_size = sizeof(State),
       .prepare = prepare, .record = record, .process_ended = process_ended, .flush = flush,
       .stop = stop, .release = release);
