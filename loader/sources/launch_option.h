/* Settings that some events need, which Mono takes from its environment as it starts. */
#pragma once

#include "loader/source.h"

typedef enum {
    /* SGen allocates most objects inline, where no probe sees them. Boehm ignores this. */
    LAUNCH_NO_MANAGED_ALLOCATOR,
    /* Each method that runs is compiled on its own: none is inlined or taken from an AOT image. */
    LAUNCH_COMPILE_EVERY_METHOD,
} LaunchOption;

/* Adds the option to those that a launched program gets. Call it from `prepare`. */
void launch_option_set(Recorder *recorder, LaunchOption option);

/* Whether the process was started with it. */
bool launch_option_is_set(const Process *process, LaunchOption option);
