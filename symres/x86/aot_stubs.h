/* The fixed instruction sequences in an x86-64 AOT image (mono/mini/aot-compiler.c). */
#pragma once

#include <stdint.h>
#include <string.h>

enum {
    AOT_BRANCH_SIZE = 5,     /* an entry of an address table: `call rel32` */
    AOT_UNBOX_SIZE = 9,      /* `add $16, %rdi; jmp rel32` */
    AOT_PLT_SLOT_SIZE = 10,  /* `jmp *slot(%rip)`, then where the blob describes the target */
    AOT_PLT_INFO_OFFSET = 6, /* of that blob offset */
};

/* Where the table entry `bytes`, which lies at `address`, leads. */
static inline uint64_t aot_branch_target(const uint8_t *bytes, uint64_t address)
{
    int32_t distance;
    memcpy(&distance, bytes + 1, sizeof distance);
    return address + AOT_BRANCH_SIZE + distance;
}
