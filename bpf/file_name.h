/* A path as a system call got it, with the folder that it starts from at that moment. */
#pragma once

#include "bpf/shared.h"

#define FILE_PATH_LIMIT 4096 /* PATH_MAX */
#define FILE_PART_LIMIT 256  /* NAME_MAX, and the terminator */
#define FILE_NAME_LIMIT (2 * FILE_PATH_LIMIT)

/*
 * `text` holds the path and then the parts of the folder, innermost first, each with its
 * terminator. It ends a record, which is cut after `size` bytes of it.
 */
struct file_name {
    __u32 size;
    __u32 has_folder;
    char text[FILE_NAME_LIMIT + FILE_PART_LIMIT];
};

#ifdef __bpf__
/* Defined in file_name.bpf.c. All are about the current task. */
int file_name_read(struct file_name *name, __u64 path);
int file_name_add_folder(struct file_name *name, int descriptor); /* or AT_FDCWD */
int file_descriptor_limit(void);
int file_descriptor_is_open(__u32 descriptor);

/* The size of a record that ends in a `name`. */
#define FILE_NAME_RECORD_SIZE(record)                                                              \
    (offsetof(typeof(*(record)), name.text) + (record)->name.size % FILE_NAME_LIMIT)
#endif
