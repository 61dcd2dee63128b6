/* The records of the `path` source. */
#pragma once

#include "bpf/file_name.h"

#define PATH_STRING_LIMIT 1024 /* UTF-16 units; a longer string is not followed */

/* A record's `kind`. */
enum path_step {
    PATH_NOT_FOUND,   /* these three: struct path_access_record */
    PATH_NOT_CREATED, /* it is the folder that was not found */
    PATH_FOUND,       /* by the first `access` to succeed after one of the above; has no stack */
    PATH_STRING,      /* struct path_string_record */
};

struct path_access_record {
    struct record_header header;
    __u64 stack;
    __u64 caller; /* of `access`, or 0: stacks do not tell two calls in one native function apart */
    __u32 syscall;
    struct file_name name;
};

struct path_string_record {
    struct record_header header;
    __u64 stack; /* 0 for a literal */
    __u32 length;
    __u16 units[];
};

/* The tags of the probe sites. */
enum path_site {
    PATH_SITE_STRING,
    PATH_SITE_LITERAL,
    PATH_SITE_GC,
};
