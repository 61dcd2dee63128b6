/* The tables of an AOT image and the encodings that they share. For the aot_*.c files only. */
#pragma once

#include "symres/elf_file.h"
#include "symres/mono/aot_format.h"

#define AOT_INFO_SYMBOL "mono_aot_file_info"

/* `count` stubs of `size` bytes each. */
typedef struct {
    uint64_t start;
    uint32_t count, size;
    uint32_t first_slot; /* in the GOT, where the runtime tells each stub what to do */
} AotBlock;

typedef struct {
    const char *name, *mvid;
} AotAssemblyName;

typedef struct {
    ElfFile *elf;
    const AotFormat *format;
    uint64_t tables[AOT_TABLE_LIMIT];
    uint32_t method_count;
    uint32_t collector_name; /* in the blob */
    AotAssemblyName own;     /* the assembly that it was compiled from */
    GArray *assemblies;      /* of AotAssemblyName */
    AotBlock blocks[AOT_BLOCK_LIMIT];
} AotFile;

/* Borrows `elf`. There is nothing to clear after a failure. */
bool aot_file_init(AotFile *file, ElfFile *elf, GError **error);
void aot_file_clear(AotFile *file);

/* A position in the image. Once a read has failed, `failed` stays set and all reads give 0. */
typedef struct {
    ElfFile *elf;
    uint64_t address;
    bool failed;
} AotReader;

AotReader aot_reader_at(const AotFile *file, uint64_t address);
AotReader aot_reader_in(const AotFile *file, AotTable table, uint64_t offset);

const uint8_t *aot_read_bytes(AotReader *reader, size_t size);
uint8_t aot_read_u8(AotReader *reader);
uint32_t aot_read_u32(AotReader *reader);
uint32_t aot_read_value(AotReader *reader);                 /* in one to five bytes */
const char *aot_read_string(AotReader *reader);             /* valid while the file is open */
uint32_t aot_read_count(AotReader *reader, uint32_t limit); /* a value; fails above `limit` */
void aot_skip_values(AotReader *reader, uint64_t count);

/* Where in the blob a method's exception and unwind information starts. */
AotReader aot_file_ex_info(const AotFile *file, uint32_t method);

/* The method reference of a wrapper or instantiation; false for a plain MethodDef. */
bool aot_file_extra_method(const AotFile *file, uint32_t method, AotReader *reference);

/*
 * How many wrappers just before this one have the same reference. Allocators and write barriers
 * come in variants that only their order tells apart.
 */
uint32_t aot_file_count_twins(const AotFile *file, uint32_t method);

bool aot_file_is_for_sgen(const AotFile *file);

/* The assemblies that the image refers to. nullptr past the last. */
const AotAssemblyName *aot_file_assembly(const AotFile *file, uint32_t number);

/* The unwind bytecode at `offset` in the shared table. */
const uint8_t *aot_file_unwind_ops(const AotFile *file, uint32_t offset, uint32_t *size);
