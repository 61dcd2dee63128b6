/* The records of the `file` source. */
#pragma once

#include "bpf/file_name.h"

#define FILE_DESCRIPTOR_LIMIT 131072 /* followed at once, in all processes */

/* A record's `kind`. */
enum file_step {
    FILE_OPENED,     /* struct file_open_record */
    FILE_DUPLICATED, /* these two: struct file_record */
    FILE_CLOSED,
};

struct file_record {
    struct record_header header;
    __u64 stack;
    __s32 descriptor; /* or a negative errno, if an open failed */
    union {
        __s32 original;     /* of a duplicate */
        __u32 by_finalizer; /* of a close: it was on the finalizer thread */
    };
};

struct file_open_record {
    struct file_record step;
    struct file_name name;
};

/* By pid rather than serial number, because descriptors outlive an exec. */
struct file_key {
    __u32 pid, descriptor;
};
