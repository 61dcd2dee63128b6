#include "loader/invoking_user.h"

#include "loader/error.h"

#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

struct UserAccess {
    bool switched;
    int group_count;
    gid_t groups[]; /* our own, to go back to */
};

static bool id_from_environment(const char *name, guint64 *id)
{
    const char *text = g_getenv(name);
    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32 - 1, id, nullptr);
}

/* `sudo -i`, `sudo -s` and `sudo su` leave SUDO_UID set, though their user now works as root. */
static bool in_root_shell(void)
{
    const char *command = g_getenv("SUDO_COMMAND");
    if (!command)
        return false;
    g_autofree char *program = g_strndup(command, strcspn(command, " "));
    bool found = g_str_has_suffix(program, "/su");
    for (const char *shell; !found && (shell = getusershell());)
        found = strcmp(command, shell) == 0;
    endusershell();
    return found;
}

UserIds invoking_user(void)
{
    guint64 uid, gid;
    if (geteuid() == 0 && id_from_environment("SUDO_UID", &uid) &&
        id_from_environment("SUDO_GID", &gid) && !in_root_shell())
        return (UserIds){uid, gid};
    return (UserIds){geteuid(), getegid()};
}

/* glibc's setgroups would change every thread. */
static bool set_thread_groups(int count, const gid_t *groups)
{
    return syscall(SYS_setgroups, count, groups) == 0;
}

static bool take_groups(UserIds user)
{
    const struct passwd *account = getpwuid(user.uid);
    int count = NGROUPS_MAX;
    g_autofree gid_t *groups = g_new(gid_t, count);
    if (!account || getgrouplist(account->pw_name, user.gid, groups, &count) < 0)
        count = 0;
    return set_thread_groups(count, groups);
}

/* These calls report no errors; a second one shows whether the first took effect. */
static bool take_ids(UserIds user)
{
    setfsgid(user.gid);
    setfsuid(user.uid);
    return (gid_t)setfsgid(user.gid) == user.gid && (uid_t)setfsuid(user.uid) == user.uid;
}

UserAccess *user_access_begin(GError **error)
{
    UserIds user = invoking_user();
    int count = getgroups(0, nullptr);
    /* NOLINTNEXTLINE(clang-analyzer-optin.taint.TaintedAlloc): the kernel bounds the count */
    g_autoptr(UserAccess) access = g_malloc(sizeof *access + count * sizeof(gid_t));
    access->group_count = getgroups(count, access->groups);
    access->switched = user.uid != geteuid();
    if (access->switched && !(take_groups(user) && take_ids(user))) {
        g_set_error(
            error, LOADER_ERROR, 0,
            "cannot act as user %u, who ran sudo: grant CAP_SETUID and CAP_SETGID, or unset "
            "SUDO_UID",
            user.uid);
        return nullptr;
    }
    return g_steal_pointer(&access);
}

void user_access_end(UserAccess *access)
{
    if (access && access->switched) {
        take_ids((UserIds){geteuid(), getegid()});
        set_thread_groups(access->group_count, access->groups);
    }
    g_free(access);
}
