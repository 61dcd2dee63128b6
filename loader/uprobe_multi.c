#include "loader/uprobe_multi.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

int uprobe_multi_attach(int program, pid_t pid, const char *path, const uint64_t *offsets,
                        const uint64_t *cookies, size_t count)
{
    /* The link_create member of union bpf_attr. */
    struct {
        uint32_t program, target, attach_type, flags;
        uint64_t path, offsets, reference_counters, cookies;
        uint32_t count, uprobe_flags, pid, zero;
    } request = {
        .program = program,
        .attach_type = UPROBE_MULTI_ATTACH_TYPE,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)offsets,
        .cookies = (uintptr_t)cookies,
        .count = count,
        .pid = pid,
    };
    return syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
}

bool uprobe_multi_works(int program)
{
    /* A folder is refused in its own way by a kernel that has these links. The fix that made them
     * filter by process instead of by thread also made a negative pid an error before that. */
    const uint64_t offset = 0;
    if (uprobe_multi_attach(program, 0, "/", &offset, nullptr, 1) >= 0 || errno != EBADF)
        return false;
    return uprobe_multi_attach(program, -1, "/", &offset, nullptr, 1) < 0 && errno == EINVAL;
}
