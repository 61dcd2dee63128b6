#include "loader/threads/task_list.h"

#include "symres/descriptor.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool task_list_prepare(Recorder *recorder, [[maybe_unused]] void *state,
                       [[maybe_unused]] GError **error)
{
    bpf_program__set_autoload(recorder->bpf->progs.task_list, true);
    return true;
}

static int compare_tids(const void *left, const void *right)
{
    return (int)((const struct task_snapshot *)left)->tid -
           (int)((const struct task_snapshot *)right)->tid;
}

GArray *task_list_read(const Recorder *recorder, pid_t pid)
{
    union bpf_iter_link_info process = {.task.pid = pid};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &process,
                .iter_info_len = sizeof process);
    g_auto(Descriptor) link = bpf_link_create(bpf_program__fd(recorder->bpf->progs.task_list), 0,
                                              BPF_TRACE_ITER, &options);
    g_auto(Descriptor) iterator = bpf_iter_create(link);

    GArray *tasks = g_array_new(false, false, sizeof(struct task_snapshot));
    struct task_snapshot batch[64];
    for (ssize_t size; (size = read(iterator, batch, sizeof batch)) != 0;) {
        if (size > 0)
            g_array_append_vals(tasks, batch, size / sizeof *batch);
        else if (errno != EAGAIN && errno != EINTR)
            break;
    }
    g_array_sort(tasks, compare_tids);
    return tasks;
}

const struct task_snapshot *task_list_find(const GArray *tasks, pid_t tid)
{
    struct task_snapshot key = {.tid = tid};
    return tasks->len ? bsearch(&key, tasks->data, tasks->len, sizeof key, compare_tids) : nullptr;
}
