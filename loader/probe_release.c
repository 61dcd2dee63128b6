/*
 * The last close of a probe restores the target's code, after a wait of tens of milliseconds. If
 * the closing thread has got SIGKILL by then, Linux 6.1 refuses it the target's page, and the
 * breakpoint stays for good. A process that is already exiting takes no more signals. So a child
 * keeps the last descriptor, and its exit is the close.
 */
#include "loader/probe_release.h"

#include <glib.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_SIZE = 64 << 10
};

typedef struct {
    pid_t parent;
    int link; /* a perf link holds its event open too */
} Keeper;

/* Shares our memory, and so makes only system calls. */
static int keep_until_killed(void *data)
{
    const Keeper *keeper = data;
    if (keeper->link > 0)
        close_range(0, keeper->link - 1, 0);
    close_range(keeper->link + 1, ~0U, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == keeper->parent)
        kill(getpid(), SIGSTOP);
    return 0;
}

void probe_release(int multi_link, struct bpf_link *perf_link)
{
    Keeper keeper = {getpid(), perf_link ? bpf_link__fd(perf_link) : multi_link};
    g_autofree char *stack = g_malloc(STACK_SIZE);
    pid_t child = clone(keep_until_killed, stack + STACK_SIZE, CLONE_VM, &keeper);
    int status = 0;
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL | WUNTRACED));
    if (perf_link)
        bpf_link__destroy(perf_link);
    else
        close(multi_link);
    if (WIFSTOPPED(status)) {
        kill(child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child, nullptr, __WALL));
    }
}
