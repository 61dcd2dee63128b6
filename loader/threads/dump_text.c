/* A thread dump for people: deadlocks first, then the threads in groups. */
#include "loader/threads/dump.h"

#include "reports/terminal_text.h"

#include <inttypes.h>

enum {
    LISTED_PER_GROUP = 8
};

typedef struct {
    const ThreadDump *dump;
    const Profile *profile;
    GString *text;
} Writer;

static void add_safe(const Writer *writer, const char *text)
{
    g_autofree char *safe = terminal_text_safe(text);
    g_string_append(writer->text, safe);
}

static const char *plural(guint count)
{
    return count == 1 ? "" : "s";
}

static void add_thread_name(const Writer *writer, pid_t tid)
{
    const ThreadView *view = thread_dump_find(writer->dump, tid);
    const char *name = view ? thread_dump_name(writer->dump, view) : "";
    if (*name) {
        g_string_append_c(writer->text, '"');
        add_safe(writer, name);
        g_string_append(writer->text, "\" ");
    }
    g_string_append_printf(writer->text, "tid %d", tid);
}

static void add_lock(const Writer *writer, const char *verb, const MonoLock *lock)
{
    g_string_append_printf(writer->text, "    %s ", verb);
    add_safe(writer, thread_dump_class(writer->dump, lock));
    g_string_append_printf(writer->text, " 0x%" PRIx64, lock->object);
}

static void add_wait(const Writer *writer, const ThreadView *view)
{
    const MonoLock *lock = view->awaited;
    bool entering = lock && lock->wait == MONO_LOCK_ENTERING;
    if (lock)
        add_lock(writer, entering ? "waits to lock" : "waits for a pulse on", lock);
    else if (view->blocker)
        g_string_append(writer->text, "    waits for ");
    else
        return;
    if (view->blocker) {
        g_string_append(writer->text, lock ? ", held by " : "");
        add_thread_name(writer, view->blocker);
    } else if (entering && lock->owner) {
        g_string_append(writer->text, ", held by a thread that has ended");
    }
    g_string_append(writer->text, view->timed ? ", with a timeout\n" : "\n");
}

static void add_thread(const Writer *writer, const ThreadView *view)
{
    g_string_append(writer->text, "  ");
    add_thread_name(writer, view->task.tid);
    if (view->mono.managed_id)
        g_string_append_printf(writer->text, ", managed id %u", view->mono.managed_id);
    g_string_append_printf(writer->text, "%s, %s%s, CPU %.3f s\n", view->mono.pool ? ", pool" : "",
                           thread_dump_state(view), view->suspended ? ", suspended for GC" : "",
                           (double)view->task.cpu_ns / NS_PER_SECOND);
    add_wait(writer, view);
    g_autoptr(GPtrArray) held = thread_dump_held(view);
    for (guint i = 0; i < held->len; i++) {
        add_lock(writer, "holds", held->pdata[i]);
        g_string_append_c(writer->text, '\n');
    }
}

static void add_stack(const Writer *writer, StackId stack)
{
    const Profile *profile = writer->profile;
    while (stack) {
        FrameId id = profile_stack_frame(profile, stack);
        guint repeats = 0;
        for (; stack && profile_stack_frame(profile, stack) == id; repeats++)
            stack = profile_stack_caller(profile, stack);
        const Frame *frame = profile_frame(profile, id);
        g_string_append(writer->text, "      at ");
        add_safe(writer, profile_string(profile, frame->name));
        if (frame->line) {
            g_string_append(writer->text, " in ");
            add_safe(writer, profile_string(profile, frame->file));
            g_string_append_printf(writer->text, ":%u", frame->line);
        }
        if (repeats > 1)
            g_string_append_printf(writer->text, " (%u times)", repeats);
        g_string_append_c(writer->text, '\n');
    }
}

static void add_deadlock(const Writer *writer, const GPtrArray *cycle)
{
    g_string_append_printf(writer->text, "\nDEADLOCK of %u thread%s\n", cycle->len,
                           plural(cycle->len));
    for (guint i = 0; i < cycle->len; i++) {
        const ThreadView *view = cycle->pdata[i];
        add_thread(writer, view);
        add_stack(writer, view->stack);
    }
}

static void add_group(const Writer *writer, const ThreadGroup *group, bool all)
{
    guint count = group->threads->len, left_out = 0;
    g_string_append_printf(writer->text, "\n%u thread%s: %s\n", count, plural(count),
                           group->reason.name ? group->reason.name : "not waiting");
    for (guint i = 0; i < count; i++) {
        const ThreadView *view = group->threads->pdata[i];
        g_autoptr(GPtrArray) held = thread_dump_held(view);
        if (all || i < LISTED_PER_GROUP || held->len)
            add_thread(writer, view);
        else
            left_out++;
    }
    if (left_out)
        g_string_append_printf(writer->text, "  and %u more, which --all lists\n", left_out);
    add_stack(writer, group->stack);
}

/* The dump without the threads that its deadlocks have shown. */
static GPtrArray *other_threads(const ThreadDump *dump)
{
    g_autoptr(GHashTable) shown = g_hash_table_new(nullptr, nullptr);
    for (guint i = 0; i < dump->deadlocks->len; i++) {
        const GPtrArray *cycle = dump->deadlocks->pdata[i];
        for (guint j = 0; j < cycle->len; j++)
            g_hash_table_add(shown, cycle->pdata[j]);
    }
    GPtrArray *others = g_ptr_array_new();
    for (guint i = 0; i < dump->threads->len; i++)
        if (!g_hash_table_contains(shown, dump->threads->pdata[i]))
            g_ptr_array_add(others, dump->threads->pdata[i]);
    return others;
}

char *thread_dump_text(const ThreadDump *dump, bool all)
{
    const Process *process = dump->process;
    Writer writer = {dump, process->journal->profile, g_string_new(nullptr)};
    add_safe(&writer, address_space_application(process->space));
    g_string_append_printf(writer.text, ", pid %d, Mono ", process->pid);
    add_safe(&writer, mono_binary_version(mono_runtime_binary(process->runtime)));
    g_string_append_printf(writer.text, ": %u thread%s, ", dump->threads->len,
                           plural(dump->threads->len));
    if (dump->deadlocks->len)
        g_string_append_printf(writer.text, "%u deadlock%s\n", dump->deadlocks->len,
                               plural(dump->deadlocks->len));
    else
        g_string_append(writer.text, "no deadlock\n");

    for (guint i = 0; i < dump->deadlocks->len; i++)
        add_deadlock(&writer, dump->deadlocks->pdata[i]);
    g_autoptr(GPtrArray) others = other_threads(dump);
    g_autoptr(GPtrArray) groups = thread_dump_groups(dump, others);
    for (guint i = 0; i < groups->len; i++)
        add_group(&writer, groups->pdata[i], all);
    return g_string_free(writer.text, false);
}
