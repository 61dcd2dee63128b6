/*
 * Follows descriptors from open to close. A close is taken on the way into the kernel and an open
 * on the way out, so that when threads reuse a number the records are in the right order.
 */
#include "bpf/file.h"
#include "bpf/budget.h"
#include "bpf/capture.h"
#include "bpf/file_syscalls_x86_64.h"

#define CLOSING_STACKS_PER_SECOND 50

/* From linux/fcntl.h and linux/close_range.h. */
#define F_DUPFD 0
#define F_DUPFD_CLOEXEC 1030
#define CLOSE_RANGE_UNSHARE 2

/* Those that user space has been told of. Closing a socket or an older file sends nothing. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, FILE_DESCRIPTOR_LIMIT);
    __type(key, struct file_key);
    __type(value, __u8);
} file_descriptors SEC(".maps");

/* The serial numbers of processes that are in exec, or ended by one. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 4 * PROCESS_LIMIT);
    __type(key, __u32);
    __type(value, __u8);
} file_execs SEC(".maps");

/* The kernel never runs a tracepoint's program twice at once on one CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct file_open_record);
} file_scratch SEC(".maps");

static const __u8 present = true;
static struct budget closing_budget;

static __always_inline bool is_followed(const struct record_header *header, __u32 descriptor)
{
    return bpf_map_lookup_elem(&file_descriptors, &(struct file_key){header->pid, descriptor});
}

static __always_inline bool follow(const struct record_header *header, __u32 descriptor)
{
    return !bpf_map_update_elem(&file_descriptors, &(struct file_key){header->pid, descriptor},
                                &present, BPF_ANY);
}

static __always_inline bool unfollow(const struct record_header *header, __u32 descriptor)
{
    return !bpf_map_delete_elem(&file_descriptors, &(struct file_key){header->pid, descriptor});
}

static __always_inline bool on_finalizer_thread(void)
{
    char thread[sizeof "Finalizer"];
    bpf_get_current_comm(thread, sizeof thread);
    return !bpf_strncmp(thread, sizeof thread, "Finalizer");
}

/* A callback is nested too deeply to take a stack, and so passes false for `with_stack`. */
static __always_inline void closed(struct file_record *step, __u32 descriptor, bool with_stack)
{
    if (!is_followed(&step->header, descriptor) || !unfollow(&step->header, descriptor))
        return;
    step->header.kind = FILE_CLOSED;
    step->descriptor = descriptor;
    step->by_finalizer = on_finalizer_thread();
    /* Any open may turn out to be a leak, but most closes can do without a stack. */
    if (with_stack && (step->by_finalizer ||
                       budget_admit(&closing_budget, step->header.time, CLOSING_STACKS_PER_SECOND)))
        step->stack = capture_stack(&step->header, nullptr);
    record_send(step, sizeof *step, false);
}

struct sweep {
    struct file_record *step;
    __u32 first;
};

static long close_in_range(__u32 turn, struct sweep *sweep)
{
    closed(sweep->step, sweep->first + turn, false);
    return 0;
}

static long close_if_gone(__u32 descriptor, struct sweep *sweep)
{
    if (!file_descriptor_is_open(descriptor))
        closed(sweep->step, descriptor, false);
    return 0;
}

static __always_inline void close_range(struct file_record *step, __u32 first, __u32 last,
                                        __u32 flags)
{
    __u32 limit = file_descriptor_limit();
    /* With any other flag, the call either fails or only marks them for exec. */
    if (!(flags & ~CLOSE_RANGE_UNSHARE) && first <= last && first < limit)
        bpf_loop((last < limit ? last + 1 : limit) - first, close_in_range,
                 &(struct sweep){step, first}, 0);
}

static __always_inline void opened(const struct file_record *step, int folder, __u64 path)
{
    struct file_open_record *open = bpf_map_lookup_elem(&file_scratch, &(__u32){0});
    if (!open)
        return;
    if (step->descriptor >= 0 && !follow(&step->header, step->descriptor)) {
        event_lose(SOURCE_FILE, LOSS_TABLE_FULL);
        return;
    }
    open->step = *step;
    open->step.stack = capture_stack(&step->header, nullptr);
    file_name_read(&open->name, path);
    if (open->name.text[0] != '/')
        file_name_add_folder(&open->name, folder);
    if (!event_send(SOURCE_FILE, open, FILE_NAME_RECORD_SIZE(open)))
        unfollow(&step->header, step->descriptor);
}

static __always_inline void duplicated(struct file_record *step, int original)
{
    if (step->descriptor < 0 || step->descriptor == original)
        return;
    closed(step, step->descriptor, true); /* what dup2 has replaced */
    step->header.kind = FILE_DUPLICATED;
    step->original = original;
    if (is_followed(&step->header, original) && follow(&step->header, step->descriptor) &&
        !record_send(step, sizeof *step, false))
        unfollow(&step->header, step->descriptor);
}

static __always_inline bool is_exec(__u64 number)
{
    return number == __NR_execve || number == __NR_execveat;
}

static __always_inline bool is_open(__u64 number)
{
    return number == __NR_openat || number == __NR_open || number == __NR_creat ||
           number == __NR_openat2;
}

static __always_inline bool is_dup(__u64 number, const struct syscall *call)
{
    int command = call->arguments[1];
    return number == __NR_dup || number == __NR_dup2 || number == __NR_dup3 ||
           (number == __NR_fcntl && (command == F_DUPFD || command == F_DUPFD_CLOEXEC));
}

SEC("tp_btf/sys_enter")
int BPF_PROG(file_enter, struct pt_regs *saved, long number)
{
    if (number != __NR_close && number != __NR_close_range && !is_exec(number))
        return 0;
    struct file_record step = {};
    struct syscall call;
    if (!syscall_read(&call, saved) || !record_begin(&step.header, SOURCE_FILE))
        return 0;
    if (number == __NR_close)
        closed(&step, call.arguments[0], true);
    else if (number == __NR_close_range)
        close_range(&step, call.arguments[0], call.arguments[1], call.arguments[2]);
    else
        bpf_map_update_elem(&file_execs, &step.header.process, &present, BPF_ANY);
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(file_exit, struct pt_regs *saved, long result)
{
    __u64 number = syscall_number(saved);
    struct syscall call;
    if (!syscall_read(&call, saved) ||
        !(is_open(number) || is_dup(number, &call) || is_exec(number)))
        return 0;
    struct file_record step = {.descriptor = result};
    if (!record_begin(&step.header, SOURCE_FILE))
        return 0;
    bool from_folder = number == __NR_openat || number == __NR_openat2;
    if (is_open(number))
        opened(&step, from_folder ? (int)call.arguments[0] : AT_FDCWD,
               from_folder ? call.arguments[1] : call.arguments[0]);
    else if (!is_exec(number))
        duplicated(&step, call.arguments[0]);
    else if (result)
        bpf_map_delete_elem(&file_execs, &step.header.process);
    else
        bpf_loop(file_descriptor_limit(), close_if_gone, &(struct sweep){&step, 0}, 0);
    return 0;
}
