/* Guesses which runtimes a command may run, so that they can be probed before it starts. */
#pragma once

#include "symres/module.h"

/* Gives Modules, each once. One that is not among them only gets its probes late. */
GPtrArray *likely_runtimes(ModuleCache *modules, const char *const *command);
