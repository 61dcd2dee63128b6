/* A heap snapshot of a running process, as a Profile. reports/heap_figures.h names its figures. */
#pragma once

#include "reports/profile.h"
#include "symres/address_space.h"

/* Without `objects` it only splits the process's memory, and does not pause it. */
bool snapshot_take(AddressSpace *space, bool objects, Profile *profile, GError **error);
