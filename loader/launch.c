#include "loader/launch.h"

#include "loader/error.h"
#include "loader/invoking_user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_RUN = 127,
    STATUS_SIGNAL_BASE = 128,
};

struct Launch {
    char *program;
    pid_t pid;
    int gate; /* a byte sent lets the child go; the answer is an errno, or end of file on exec */
};

typedef struct {
    UserIds ids;
    gid_t groups[NGROUPS_MAX];
    int group_count;
    GStrv environment;
} Identity;

static void identity_free(Identity *identity)
{
    g_strfreev(identity->environment);
    g_free(identity);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Identity, identity_free)

static bool find_identity(const char *user, Identity *identity, GError **error)
{
    identity->ids = invoking_user();
    guint64 number;
    const struct passwd *account = !user ? getpwuid(identity->ids.uid) : getpwnam(user);
    if (user && !account && g_ascii_string_to_unsigned(user, 10, 0, G_MAXINT32, &number, nullptr)) {
        identity->ids = (UserIds){number, number};
        account = getpwuid(number);
    } else if (user && !account) {
        return usage_fail(error, "--user: there is no user '%s'", user);
    }
    if (user && account)
        identity->ids = (UserIds){account->pw_uid, account->pw_gid};
    if (!account || identity->ids.uid == getuid())
        return true;

    identity->group_count = NGROUPS_MAX;
    getgrouplist(account->pw_name, identity->ids.gid, identity->groups, &identity->group_count);
    /* sudo has set these to root's. */
    identity->environment = g_environ_setenv(identity->environment, "HOME", account->pw_dir, true);
    identity->environment = g_environ_setenv(identity->environment, "USER", account->pw_name, true);
    identity->environment =
        g_environ_setenv(identity->environment, "LOGNAME", account->pw_name, true);
    return true;
}

static bool assume_identity(const Identity *identity)
{
    return identity->ids.uid == getuid() ||
           (setgroups(identity->group_count, identity->groups) == 0 &&
            setgid(identity->ids.gid) == 0 && setuid(identity->ids.uid) == 0);
}

static G_NORETURN void run_child(int gate, const char *const *command, const Identity *identity,
                                 const sigset_t *signal_mask)
{
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(STATUS_NOT_RUN);
    if (assume_identity(identity) && sigprocmask(SIG_SETMASK, signal_mask, nullptr) == 0)
        execvpe(command[0], (char **)command, identity->environment);
    int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(STATUS_NOT_RUN);
}

Launch *launch_new(const char *const *command, char **environment, const char *user,
                   const sigset_t *signal_mask, const struct rlimit *descriptor_limit,
                   GError **error)
{
    g_autoptr(Identity) identity = g_new0(Identity, 1);
    identity->environment = g_strdupv(environment);
    if (!find_identity(user, identity, error))
        return nullptr;
    int gate[2];
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0 ? fork() : -1;
    if (pid < 0) {
        g_set_error(error, LOADER_ERROR, 0, "cannot start %s: %s", command[0], g_strerror(errno));
        return nullptr;
    }
    close(gate[pid != 0]);
    if (pid == 0) {
        setrlimit(RLIMIT_NOFILE, descriptor_limit);
        run_child(gate[1], command, identity, signal_mask);
    }
    (void)signal(SIGCHLD, SIG_DFL); /* if it is ignored, the kernel keeps no exit status */
    Launch *launch = g_new(Launch, 1);
    *launch = (Launch){g_strdup(command[0]), pid, gate[0]};
    return launch;
}

pid_t launch_pid(const Launch *launch)
{
    return launch->pid;
}

bool launch_release(Launch *launch, GError **error)
{
    int cause = 0;
    if (send(launch->gate, "", 1, MSG_NOSIGNAL) != 1 ||
        read(launch->gate, &cause, sizeof cause) < 0)
        cause = errno;
    if (cause)
        return loader_fail(error, "cannot run %s: %s; check the command after --", launch->program,
                           g_strerror(cause));
    return true;
}

int launch_wait(Launch *launch)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(launch->pid, &status, 0));
    return status;
}

void launch_free(Launch *launch)
{
    close(launch->gate);
    g_free(launch->program);
    g_free(launch);
}

int launch_imitate_end(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0); /* the core that matters is the program's */
    (void)signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, nullptr);
    (void)raise(number);
    return STATUS_SIGNAL_BASE + number;
}
