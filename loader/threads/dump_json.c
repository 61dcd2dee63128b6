/* A thread dump for programs. Each stack is written once, in the group that shares it. */
#include "loader/threads/dump.h"

#include <inttypes.h>
#include <jansson.h>

static const char *const frame_kinds[] = {
    [FRAME_MANAGED] = "managed", [FRAME_WRAPPER] = "wrapper", [FRAME_TRAMPOLINE] = "trampoline",
    [FRAME_NATIVE] = "native",   [FRAME_KERNEL] = "kernel",   [FRAME_MARKER] = "marker",
};

/* These two give nullptr for what is absent, which json_pack's `o?` writes as null. */
static json_t *text_value(const char *text)
{
    g_autofree char *valid = text && *text ? g_utf8_make_valid(text, -1) : nullptr;
    return json_string(valid);
}

static json_t *id_value(uint32_t id)
{
    return id ? json_integer(id) : nullptr;
}

static json_t *stack_value(const Profile *profile, StackId stack)
{
    json_t *frames = json_array();
    for (; stack; stack = profile_stack_caller(profile, stack)) {
        const Frame *frame = profile_frame(profile, profile_stack_frame(profile, stack));
        json_array_append_new(frames,
                              json_pack("{so? ss so* so* so*}", "name",
                                        text_value(profile_string(profile, frame->name)), "kind",
                                        frame_kinds[frame->kind], "module",
                                        text_value(profile_string(profile, frame->module)), "file",
                                        text_value(profile_string(profile, frame->file)), "line",
                                        id_value(frame->line)));
    }
    return frames;
}

static json_t *lock_value(const ThreadDump *dump, const MonoLock *lock)
{
    return lock ? json_pack("{so? so}", "class", text_value(thread_dump_class(dump, lock)),
                            "object", json_sprintf("0x%" PRIx64, lock->object))
                : nullptr;
}

static json_t *wait_value(const ThreadDump *dump, const ThreadView *view, WaitReason reason)
{
    return reason.name
               ? json_pack("{ss sb so? so? so?}", "reason", reason.name, "idle", reason.idle,
                           "timed", view->futex ? json_boolean(view->timed) : nullptr, "lock",
                           lock_value(dump, view->awaited), "thread", id_value(view->blocker))
               : nullptr;
}

static json_t *thread_value(const ThreadDump *dump, const ThreadView *view, WaitReason reason,
                            guint group)
{
    g_autoptr(GPtrArray) held = thread_dump_held(view);
    json_t *locks = json_array();
    for (guint i = 0; i < held->len; i++)
        json_array_append_new(locks, lock_value(dump, held->pdata[i]));
    return json_pack("{si so? so? sb ss sb sI so? so si}", "tid", view->task.tid, "name",
                     text_value(thread_dump_name(dump, view)), "managed_id",
                     id_value(view->mono.managed_id), "pool", view->mono.pool, "state",
                     thread_dump_state(view), "suspended", view->suspended, "cpu_ns",
                     (json_int_t)view->task.cpu_ns, "wait", wait_value(dump, view, reason), "holds",
                     locks, "group", group);
}

static json_t *tids_value(const GPtrArray *views)
{
    json_t *tids = json_array();
    for (guint i = 0; i < views->len; i++)
        json_array_append_new(tids, json_integer(((ThreadView *)views->pdata[i])->task.tid));
    return tids;
}

char *thread_dump_json(const ThreadDump *dump)
{
    const Process *process = dump->process;
    json_t *deadlocks = json_array(), *threads = json_array(), *group_values = json_array();
    for (guint i = 0; i < dump->deadlocks->len; i++)
        json_array_append_new(deadlocks, tids_value(dump->deadlocks->pdata[i]));
    g_autoptr(GPtrArray) groups = thread_dump_groups(dump, dump->threads);
    for (guint i = 0; i < groups->len; i++) {
        const ThreadGroup *group = groups->pdata[i];
        json_array_append_new(group_values,
                              json_pack("{so so}", "threads", tids_value(group->threads), "stack",
                                        stack_value(process->journal->profile, group->stack)));
        for (guint j = 0; j < group->threads->len; j++)
            json_array_append_new(threads,
                                  thread_value(dump, group->threads->pdata[j], group->reason, i));
    }
    json_auto_t *root =
        json_pack("{si so? so? so so so}", "pid", process->pid, "application",
                  text_value(address_space_application(process->space)), "runtime",
                  text_value(mono_binary_version(mono_runtime_binary(process->runtime))),
                  "deadlocks", deadlocks, "threads", threads, "groups", group_values);
    g_autofree char *text = json_dumps(root, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    return g_strconcat(text, "\n", nullptr);
}
