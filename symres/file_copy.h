/*
 * A file's bytes as memory, without mapping it: touching a mapping of a file that its owner has
 * since truncated would kill us with SIGBUS. Only the parts asked for are read, each of them once.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct FileCopy FileCopy;

/* The caller keeps `fd` open. nullptr, with errno set, if the file is empty or over 64 GB. */
FileCopy *file_copy_new(int fd);
void file_copy_free(FileCopy *copy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileCopy, file_copy_free)

/* Valid and unchanging until the copy is freed. nullptr unless all can be read and are under 512
 * MB.
 */
const uint8_t *file_copy_bytes(FileCopy *copy, uint64_t offset, uint64_t size);
