/*
 * Sends each path that the kernel did not find, and each new string with the stack that made it.
 *
 * A string has no characters yet when it is allocated. It is kept in its thread's entry and read
 * later: when the thread makes its next string, when a collection is about to move it, or when
 * any thread fails to find a path.
 */
#include "bpf/path.h"
#include "bpf/capture.h"
#include "bpf/path_syscalls_x86_64.h"
#include "bpf/probe.h"

#define ENOENT 2
#define GC_POST_STOP_WORLD 7 /* MonoProfilerGCEvent */
#define THREAD_LIMIT 4096
#define SHORT_STRING 48
#define STRINGS_PERCENT 75 /* of the ring */
#define WAKE_INTERVAL_NS 2000000

/* MonoString, which the embedding API's users know, and so has never changed. */
#define STRING_LENGTH 16
#define STRING_UNITS 20

struct new_string {
    __u64 address; /* 0 while the rest is being written */
    __u64 stack;
    __u64 shown; /* equals `address` once it has been sent on behalf of another thread */
    __u32 length;
    __u32 blank; /* its last unit when allocated: Boehm does not clear strings */
};

struct thread_key {
    __u32 process, tid;
};

struct thread_strings {
    struct new_string latest;
    /* The JIT may run, and make strings, between the allocation and the filling of another. */
    struct new_string unfilled;
    __u64 news_seen; /* `news` when this thread last went round all the others */
    __u32 has_news;  /* it has made a string since another thread last came round */
    bool literal_next, has_failed;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, THREAD_LIMIT);
    __type(key, struct thread_key);
    __type(value, struct thread_strings);
} path_threads SEC(".maps");

/* The kernel never runs a tracepoint's program twice at once on one CPU. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct path_access_record);
} path_scratch SEC(".maps");

/* Strings for which the ring had no room. */
__u64 path_strings_lost;

/* Rises whenever some `has_news` is set. While it stands still, the slow round can be left out. */
static __u64 news;

static __u64 last_wake;
static const struct thread_strings no_strings;

static __always_inline struct thread_strings *own_strings(const struct record_header *header)
{
    struct thread_key key = {header->process, header->tid};
    struct thread_strings *strings = bpf_map_lookup_elem(&path_threads, &key);
    if (strings)
        return strings;
    bpf_map_update_elem(&path_threads, &key, &no_strings, BPF_NOEXIST);
    return bpf_map_lookup_elem(&path_threads, &key);
}

static __always_inline __u32 string_length(__u64 address)
{
    __u32 length;
    bpf_probe_read_user(&length, sizeof length, (void *)address + STRING_LENGTH);
    return length;
}

static __always_inline __u16 last_unit(const struct new_string *string)
{
    __u16 unit;
    bpf_probe_read_user(&unit, sizeof unit,
                        (void *)string->address + STRING_UNITS +
                            (string->length - 1) * sizeof unit);
    return unit;
}

/* The verifier wants a constant `capacity`. */
static __always_inline void send_units(const struct record_header *header,
                                       const struct new_string *string, __u64 length,
                                       __u64 capacity)
{
    /* Leave room for the records that cannot be done without. */
    bool room = !ring_is_fuller_than(STRINGS_PERCENT);
    struct path_string_record *record =
        room ? bpf_ringbuf_reserve(&ring, sizeof *record + capacity * sizeof(__u16), 0) : nullptr;
    if (!record) {
        __sync_fetch_and_add(&path_strings_lost, 1);
        return;
    }
    record->header = *header;
    record->header.kind = PATH_STRING;
    record->stack = string->stack;
    record->length = length;
    bpf_probe_read_user(record->units, length * sizeof(__u16),
                        (void *)string->address + STRING_UNITS);
    bpf_ringbuf_submit(record, ring_wake_flag(false));
}

GLOBAL_FUNCTION int path_send_string(const struct record_header *header,
                                     const struct new_string *string)
{
    if (!header || !string || string_length(string->address) != string->length)
        return 0;
    __u64 length = *(volatile __u32 *)&string->length;
    if (length <= SHORT_STRING)
        send_units(header, string, length, SHORT_STRING);
    else if (length <= 4 * SHORT_STRING)
        send_units(header, string, length, 4 * SHORT_STRING);
    else if (length <= PATH_STRING_LIMIT)
        send_units(header, string, length, PATH_STRING_LIMIT);
    return 0;
}

static __always_inline void replace_string(struct new_string *slot, const struct new_string *string)
{
    *(volatile __u64 *)&slot->address = 0;
    barrier();
    slot->stack = string->stack;
    slot->shown = 0;
    slot->length = string->length;
    slot->blank = string->blank;
    barrier();
    *(volatile __u64 *)&slot->address = string->address;
}

/* Sends the thread's own earlier strings, to make room for a new one. */
static __always_inline void retire_strings(const struct record_header *header,
                                           struct thread_strings *strings)
{
    struct new_string *unfilled = &strings->unfilled, *latest = &strings->latest;
    if (unfilled->address && last_unit(unfilled) != unfilled->blank) {
        path_send_string(header, unfilled);
        unfilled->address = 0;
    }
    if (!latest->address)
        return;
    __u16 last = last_unit(latest);
    if (last)
        path_send_string(header, latest);
    if (last == latest->blank && latest->stack)
        replace_string(unfilled, latest);
}

static __always_inline void announce_news(struct thread_strings *strings)
{
    if (!__sync_lock_test_and_set(&strings->has_news, true))
        __sync_fetch_and_add(&news, 1);
}

static __always_inline void string_allocated(const struct record_header *header,
                                             struct thread_strings *strings, __u64 address)
{
    bool literal = strings->literal_next;
    strings->literal_next = false;
    struct new_string string = {.address = address, .length = string_length(address)};
    if (!string.length || string.length > PATH_STRING_LIMIT)
        return;
    retire_strings(header, strings);
    string.blank = last_unit(&string);
    string.stack = literal ? 0 : capture_stack(header, nullptr);
    replace_string(&strings->latest, &string);
    announce_news(strings);
}

/* Sends a string of any thread, which may be replacing it just now. True if it must wait. */
GLOBAL_FUNCTION int path_show_string(const struct record_header *header, struct new_string *slot,
                                     bool will_move)
{
    if (!slot)
        return 0;
    __u64 address = *(volatile __u64 *)&slot->address;
    barrier();
    struct new_string string = *slot;
    barrier();
    if (!address || address != *(volatile __u64 *)&slot->address)
        return 0;
    string.address = address;
    /* One that is still being filled is on its thread's stack, and so stays where it is. */
    if (string.shown != address && !last_unit(&string))
        return true;
    if (string.shown != address)
        path_send_string(header, &string);
    slot->shown = address;
    if (will_move)
        slot->address = 0;
    return 0;
}

struct round {
    const struct record_header *header;
    bool will_move;
};

static __always_inline bool show_strings(const struct record_header *header,
                                         struct thread_strings *strings, bool will_move)
{
    return path_show_string(header, &strings->unfilled, will_move) |
           path_show_string(header, &strings->latest, will_move);
}

static long show_thread(void *map, const struct thread_key *key, struct thread_strings *strings,
                        struct round *round)
{
    if (key->process != round->header->process)
        return 0;
    if (key->tid != round->header->tid)
        __sync_lock_test_and_set(&strings->has_news, false);
    if (show_strings(round->header, strings, round->will_move))
        announce_news(strings);
    return 0;
}

static __always_inline void show_all_strings(const struct record_header *header, bool will_move)
{
    bpf_for_each_map_elem(&path_threads, show_thread, &(struct round){header, will_move}, 0);
}

static __always_inline void show_new_strings(const struct record_header *header,
                                             struct thread_strings *own)
{
    __u64 now = *(volatile __u64 *)&news;
    if (own->news_seen == now)
        show_strings(header, own, false);
    else
        show_all_strings(header, false);
    own->news_seen = now;
}

SEC("uprobe")
int path_string(struct pt_regs *registers)
{
    struct record_header header = {};
    struct probe probe;
    if (!probe_begin(&probe, registers) || !record_begin(&header, SOURCE_PATH))
        return 0;
    if (probe.site->tag == PATH_SITE_GC) {
        if ((__u32)probe_argument(&probe, 0) == GC_POST_STOP_WORLD)
            show_all_strings(&header, true);
        return 0;
    }
    struct thread_strings *strings = own_strings(&header);
    if (strings && probe.site->tag == PATH_SITE_LITERAL)
        strings->literal_next = true;
    else if (strings)
        string_allocated(&header, strings, probe_argument(&probe, 0));
    return 0;
}

static __always_inline __u64 argument(const struct syscall *call, __u8 number)
{
    return call->arguments[(number - 1U) % SYSCALL_ARGUMENTS];
}

/* The working folder comes even with an absolute path, which Mono may have made from it. */
GLOBAL_FUNCTION int path_send_access(struct path_access_record *access, const struct syscall *call,
                                     const struct path_argument *where)
{
    if (!access || !call || !where || !where->path)
        return 0;
    file_name_read(&access->name, argument(call, where->path));
    bool from_descriptor = where->folder && access->name.text[0] != '/';
    file_name_add_folder(&access->name, from_descriptor ? argument(call, where->folder) : AT_FDCWD);
    if (access->header.kind != PATH_FOUND &&
        (where->creates || (where->open_flags && argument(call, where->open_flags) & O_CREAT)))
        access->header.kind = PATH_NOT_CREATED;

    /* User space has to look for the right spelling while the file is still there. */
    bool urgent = access->header.time - last_wake > WAKE_INTERVAL_NS;
    if (urgent)
        last_wake = access->header.time;
    if (!record_send(access, FILE_NAME_RECORD_SIZE(access), urgent))
        event_lose(SOURCE_PATH, LOSS_BUFFER_FULL);
    return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(path_exit, struct pt_regs *saved, long result)
{
    __u64 number = syscall_number(saved);
    /* MONO_IOMAP confirms each path that it has repaired with `access`. */
    bool found = !result && number == __NR_access;
    if ((result != -ENOENT && !found) || number >= PATH_SYSCALLS)
        return 0;
    const struct path_argument *where = path_arguments[number];
    struct path_access_record *access = bpf_map_lookup_elem(&path_scratch, &(__u32){0});
    struct syscall call;
    if (!where->path || !access || !syscall_read(&call, saved) ||
        !record_begin(&access->header, SOURCE_PATH))
        return 0;
    struct thread_strings *strings = own_strings(&access->header);
    if (!strings || (found && !strings->has_failed))
        return 0;
    strings->has_failed = !found;
    access->header.kind = found ? PATH_FOUND : PATH_NOT_FOUND;
    access->syscall = number;
    access->caller = number == __NR_access ? user_pointer(syscall_stack_pointer(saved)) : 0;
    access->stack = 0;
    if (!found) {
        show_new_strings(&access->header, strings);
        access->stack = capture_stack(&access->header, nullptr);
    }
    for (int i = 0; i < PATHS_PER_SYSCALL; i++) {
        struct path_argument writable = where[i]; /* as a global function's argument must be */
        path_send_access(access, &call, &writable);
    }
    return 0;
}
