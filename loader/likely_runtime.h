/* Guesses which runtime a command is going to run, so that it can be probed before it starts. */
#pragma once

#include "symres/module.h"

/* Gives a new reference, or nullptr. A wrong guess only makes the probes come late. */
Module *likely_runtime(ModuleCache *modules, const char *const *command);
