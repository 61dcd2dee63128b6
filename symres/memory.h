/*
 * The one way that symres/ reads a target: a live process, a snapshot or a test fixture.
 * Any read may fail, and whatever it returns is untrusted.
 */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

#define MEMORY_PAGE_SIZE 4096

typedef struct Memory Memory;

/* An implementation starts with this struct and is allocated with g_new. */
struct Memory {
    bool (*read)(Memory *memory, uint64_t address, void *buffer, size_t size);
    void (*release)(Memory *memory); /* optional: frees what the implementation owns */
    /* Optional: how many bytes from `address` on one read can give, where that is not a page. */
    size_t (*extent)(Memory *memory, uint64_t address);
};

/* The address space that `pid` has now. Reads fail once it exits or execs. */
Memory *memory_open_process(pid_t pid, GError **error);

/* Keeps the pages read from `below`, which it borrows, to save system calls. Bounded in size. */
Memory *memory_cache_new(Memory *below);
void memory_cache_clear(Memory *cache);

/* Serves reads from copies taken earlier, and the rest from `below`. Borrows both. */
Memory *memory_overlay_new(Memory *below);
void memory_overlay_add(Memory *overlay, uint64_t address, const void *bytes, size_t size);

void memory_free(Memory *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Memory, memory_free)

/* All `size` bytes, or false. */
bool memory_read(Memory *memory, uint64_t address, void *buffer, size_t size);

/* These give 0 when the read fails, so a chain of pointers needs one check at its end. */
uint64_t memory_read_u64(Memory *memory, uint64_t address);
uint32_t memory_read_u32(Memory *memory, uint64_t address);
uint16_t memory_read_u16(Memory *memory, uint64_t address);
uint8_t memory_read_u8(Memory *memory, uint64_t address);

/* A C string of at most `limit` bytes, not checked to be UTF-8; nullptr if unreadable or longer. */
char *memory_read_string(Memory *memory, uint64_t address, size_t limit);

/* The same for the identifier that the `char *` at `address` points to. */
char *memory_read_name(Memory *memory, uint64_t address);
