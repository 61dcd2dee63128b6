#include "loader/uprobes.h"

#include "loader/clock.h"
#include "loader/error.h"
#include "loader/probe_release.h"
#include "loader/uprobe_multi.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

enum {
    CLOSING_THREADS = 24
};

struct Prober {
    Programs *programs;
    /* Closing a probe waits for RCU, and closes that wait side by side share the wait. */
    GThreadPool *closers;
    bool slot_used[PROBE_SITE_LIMIT];
    uint32_t next_slot; /* goes round, so that a probe that is still closing keeps its slot */
};

struct Uprobes {
    Prober *prober;
    pid_t pid;
    Module *module;
    const struct bpf_program *program;
    GArray *offsets, *slots; /* of uint64_t */
    GPtrArray *attachments;
    int *closing; /* how many are; a counted box, since they may outlive the set */
};

/* One or the other. */
typedef struct {
    int multi_link;
    struct bpf_link *perf_link;
    uint64_t close_at; /* 0 for at once */
    int *closing;
} Attachment;

/* In real time if we may, since a busy target pays in traps for each moment that we wait for a CPU.
 */
static void wait_until(uint64_t time)
{
    sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &(struct sched_param){1});
    const struct timespec left = clock_left(time);
    nanosleep(&left, nullptr);
}

static void close_attachment(void *data, [[maybe_unused]] void *unused)
{
    g_autofree Attachment *attachment = data;
    if (attachment->close_at)
        wait_until(attachment->close_at);
    /* A window's link has no wait before its breakpoints go, and there are fifty a second. */
    if (attachment->close_at && !attachment->perf_link)
        close(attachment->multi_link);
    else
        probe_release(attachment->multi_link, attachment->perf_link);
    g_atomic_int_add(attachment->closing, -1);
    g_atomic_rc_box_release(attachment->closing);
}

Prober *prober_new(Programs *programs)
{
    Prober *prober = g_new0(Prober, 1);
    prober->programs = programs;
    g_thread_pool_set_max_unused_threads(CLOSING_THREADS); /* a new one is slow to start */
    prober->closers = g_thread_pool_new(close_attachment, nullptr, CLOSING_THREADS, false, nullptr);
    return prober;
}

void prober_free(Prober *prober)
{
    g_thread_pool_free(prober->closers, false, true);
    g_free(prober);
}

Uprobes *uprobes_new(Prober *prober, pid_t pid, Module *module, const struct bpf_program *program)
{
    Uprobes *uprobes = g_new(Uprobes, 1);
    *uprobes = (Uprobes){prober,
                         pid,
                         module_ref(module),
                         program,
                         g_array_new(false, false, sizeof(uint64_t)),
                         g_array_new(false, false, sizeof(uint64_t)),
                         g_ptr_array_new(),
                         g_atomic_rc_box_new0(int)};
    return uprobes;
}

static bool take_slot(Prober *prober, uint32_t *slot)
{
    for (int tries = 0; tries < PROBE_SITE_LIMIT; tries++) {
        *slot = prober->next_slot++ % PROBE_SITE_LIMIT;
        if (!prober->slot_used[*slot])
            return prober->slot_used[*slot] = true;
    }
    return false;
}

bool uprobes_add(Uprobes *uprobes, const ProbeSite *sites, size_t count, uint32_t tag,
                 GError **error)
{
    Module *module = uprobes->module;
    struct probe_site value = {.tag = tag};
    if (module_is_runtime(module)) {
        const MonoBinary *binary = module_binary(module, error);
        if (!binary)
            return false;
        value.layout = *mono_binary_layout(binary);
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t offset;
        uint32_t slot;
        if (!elf_file_offset(module_file(module), sites[i].address, &offset))
            return loader_fail(error, "a probe site lies outside %s", module_name(module));
        if (!take_slot(uprobes->prober, &slot))
            return loader_fail(error, "more than %d probe sites are in use", PROBE_SITE_LIMIT);
        uint64_t cookie = slot;
        g_array_append_val(uprobes->offsets, offset);
        g_array_append_val(uprobes->slots, cookie);
        memcpy(value.arguments, sites[i].arguments, sizeof value.arguments);
        bpf_map__update_elem(uprobes->prober->programs->bpf->maps.probe_sites, &slot, sizeof slot,
                             &value, sizeof value, BPF_ANY);
    }
    return true;
}

static bool keep(Uprobes *uprobes, int multi_link, struct bpf_link *perf_link)
{
    if (multi_link < 0 && !perf_link)
        return false;
    Attachment *attachment = g_new(Attachment, 1);
    *attachment = (Attachment){.multi_link = multi_link, .perf_link = perf_link};
    g_ptr_array_add(uprobes->attachments, attachment);
    return true;
}

static bool attach_all(Uprobes *uprobes)
{
    /* By descriptor, so that it is the file that we decoded, whatever its path now names. */
    g_autofree char *path =
        g_strdup_printf("/proc/self/fd/%d", elf_file_fd(module_file(uprobes->module)));
    const uint64_t *offsets = (uint64_t *)uprobes->offsets->data;
    const uint64_t *slots = (uint64_t *)uprobes->slots->data;
    if (uprobes->prober->programs->uprobe_multi)
        return keep(uprobes,
                    uprobe_multi_attach(bpf_program__fd(uprobes->program), uprobes->pid, path,
                                        offsets, slots, uprobes->offsets->len),
                    nullptr);
    for (guint i = 0; i < uprobes->offsets->len; i++) {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = slots[i]);
        if (!keep(uprobes, -1,
                  bpf_program__attach_uprobe_opts(uprobes->program, uprobes->pid, path, offsets[i],
                                                  &options)))
            return false;
    }
    return true;
}

bool uprobes_attach(Uprobes *uprobes, GError **error)
{
    if (uprobes->attachments->len || !uprobes->offsets->len || attach_all(uprobes))
        return true;
    int cause = errno;
    uprobes_detach(uprobes);
    return loader_fail(error, "cannot place probes in %s: %s", module_name(uprobes->module),
                       g_strerror(cause));
}

void uprobes_detach_at(Uprobes *uprobes, uint64_t time)
{
    for (guint i = 0; i < uprobes->attachments->len; i++) {
        Attachment *attachment = uprobes->attachments->pdata[i];
        attachment->close_at = time;
        attachment->closing = g_atomic_rc_box_acquire(uprobes->closing);
        g_atomic_int_inc(uprobes->closing);
        g_thread_pool_push(uprobes->prober->closers, attachment, nullptr);
    }
    g_ptr_array_set_size(uprobes->attachments, 0);
}

void uprobes_detach(Uprobes *uprobes)
{
    uprobes_detach_at(uprobes, 0);
}

bool uprobes_are_closing(const Uprobes *uprobes)
{
    return g_atomic_int_get(uprobes->closing);
}

void uprobes_free(Uprobes *uprobes)
{
    uprobes_detach(uprobes);
    for (guint i = 0; i < uprobes->slots->len; i++)
        uprobes->prober->slot_used[g_array_index(uprobes->slots, uint64_t, i)] = false;
    g_atomic_rc_box_release(uprobes->closing);
    g_ptr_array_unref(uprobes->attachments);
    g_array_unref(uprobes->slots);
    g_array_unref(uprobes->offsets);
    module_unref(uprobes->module);
    g_free(uprobes);
}
