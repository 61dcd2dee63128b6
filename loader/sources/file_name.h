/* Reads a struct file_name that BPF has sent. */
#pragma once

#include "bpf/file_name.h"

/* The absolute path of the folder, or nullptr if it has none. Free both with g_free. */
char *file_name_folder(const struct file_name *name);

/* The path, made absolute if the folder is known. */
char *file_name_absolute(const struct file_name *name);
