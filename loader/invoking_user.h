/* The person behind `sudo`, who owns our files and runs the programs that we launch. */
#pragma once

#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
} UserIds;

/* From SUDO_UID and SUDO_GID when we are root; otherwise our own. */
UserIds invoking_user(void);
