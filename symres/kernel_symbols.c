/*
 * Reading /proc/kallsyms makes the kernel expand and print over 100,000 symbols, to name the few
 * hundred in a profile. Instead, a BPF program that is attached to nothing has the kernel format
 * one address with "%ps", its own lookup, which also knows of modules loaded a moment ago.
 */
#include "symres/kernel_symbols.h"

#include "symres/descriptor.h"

#include <bpf/bpf.h>

enum {
    NAME_SIZE = 512 /* the kernel's KSYM_NAME_LEN */
};

typedef struct {
    uint64_t address;
    char name[NAME_SIZE];
} Query;

static const char FORMAT[8] = "%ps";
static const uint32_t ONLY_KEY = 0;

struct KernelSymbols {
    bool loaded;
    int query_map, program;
    GStringChunk *names;
};

#define SET_CONSTANT(reg, value)                                                                   \
    {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = (reg), .imm = (value)}
#define SET_MAP_ADDRESS(reg, map, offset)                                                          \
    {.code = BPF_LD | BPF_DW | BPF_IMM,                                                            \
     .dst_reg = (reg),                                                                             \
     .src_reg = BPF_PSEUDO_MAP_VALUE,                                                              \
     .imm = (map)},                                                                                \
    {                                                                                              \
        .imm = (offset)                                                                            \
    }

static int create_map(size_t size, uint32_t flags)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = flags);
    return bpf_map_create(BPF_MAP_TYPE_ARRAY, "mprof_ksym", sizeof ONLY_KEY, size, 1, &options);
}

static int load_program(int query_map)
{
    /* The verifier takes a format only from a map that nobody can change. */
    g_auto(Descriptor) format_map = create_map(sizeof FORMAT, BPF_F_RDONLY_PROG);
    if (bpf_map_update_elem(format_map, &ONLY_KEY, FORMAT, BPF_ANY) || bpf_map_freeze(format_map))
        return -1;
    /* bpf_snprintf(query.name, NAME_SIZE, FORMAT, &query.address, 8); return 0; */
    const struct bpf_insn code[] = {
        SET_MAP_ADDRESS(BPF_REG_1, query_map, offsetof(Query, name)),
        SET_CONSTANT(BPF_REG_2, NAME_SIZE),
        SET_MAP_ADDRESS(BPF_REG_3, format_map, 0),
        SET_MAP_ADDRESS(BPF_REG_4, query_map, offsetof(Query, address)),
        SET_CONSTANT(BPF_REG_5, sizeof(uint64_t)),
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf},
        SET_CONSTANT(BPF_REG_0, 0),
        {.code = BPF_JMP | BPF_EXIT},
    };
    return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "mprof_ksym", "Dual MIT/GPL", code,
                         G_N_ELEMENTS(code), nullptr);
}

KernelSymbols *kernel_symbols_new(void)
{
    KernelSymbols *symbols = g_new(KernelSymbols, 1);
    *symbols = (KernelSymbols){.query_map = -1, .program = -1, .names = g_string_chunk_new(4096)};
    return symbols;
}

void kernel_symbols_free(KernelSymbols *symbols)
{
    if (!symbols)
        return;
    if (symbols->program >= 0)
        close(symbols->program);
    if (symbols->query_map >= 0)
        close(symbols->query_map);
    g_string_chunk_free(symbols->names);
    g_free(symbols);
}

const char *kernel_symbols_name(KernelSymbols *symbols, uint64_t address)
{
    if (!symbols->loaded) {
        symbols->loaded = true;
        symbols->query_map = create_map(sizeof(Query), 0);
        symbols->program = load_program(symbols->query_map);
    }
    Query query = {.address = address};
    LIBBPF_OPTS(bpf_test_run_opts, run);
    if (symbols->program < 0 ||
        bpf_map_update_elem(symbols->query_map, &ONLY_KEY, &query, BPF_ANY) ||
        bpf_prog_test_run_opts(symbols->program, &run) ||
        bpf_map_lookup_elem(symbols->query_map, &ONLY_KEY, &query))
        return nullptr;
    /* The answer is `NAME`, `NAME [MODULE]`, or the address itself. */
    if (!query.name[0] || g_str_has_prefix(query.name, "0x"))
        return nullptr;
    *strchrnul(query.name, ' ') = '\0';
    return g_string_chunk_insert_const(symbols->names, query.name);
}
