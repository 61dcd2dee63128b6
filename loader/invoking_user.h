/* The person behind `sudo`, who owns our files and runs the programs that we launch. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
} UserIds;

/* From SUDO_UID and SUDO_GID when we are root, unless in a root shell; otherwise our own. */
UserIds invoking_user(void);

/* Until it is freed, the kernel checks this thread's file access as the invoking user's. */
typedef struct UserAccess UserAccess;

UserAccess *user_access_begin(GError **error);
void user_access_end(UserAccess *access);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UserAccess, user_access_end)
