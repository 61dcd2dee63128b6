/* A status line on standard error, if that is a terminal. */
#pragma once

#include "reports/profile.h"

/* `planned` is the duration asked for, or 0. */
void progress_show(const Profile *profile, uint64_t planned);
void progress_clear(void);
