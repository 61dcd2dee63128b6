/* A file descriptor that closes at the end of its scope: `g_auto(Descriptor) fd = open(...)`. */
#pragma once

#include <glib.h>
#include <unistd.h>

typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)
