/* Turns a linker's symbol into the name that its function has in the source. */
#pragma once

/* Demangles C++, and drops a symbol version and a compiler's `.cold` or `.isra.0`. Free it. */
char *demangle(const char *symbol);
