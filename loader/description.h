/* What the header of every recording says of the machine and of a process. */
#pragma once

#include "reports/profile.h"
#include "symres/address_space.h"

/* Sets the host, the kernel and our own version. */
void describe_machine(Profile *profile);

/* `space` and `runtime` may be nullptr, while they are not known. */
ProfileProcess describe_process(Profile *profile, pid_t pid, const char *name,
                                const AddressSpace *space, const MonoRuntime *runtime);
