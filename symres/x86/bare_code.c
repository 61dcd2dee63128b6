#include "symres/x86/bare_code.h"

#include "symres/x86/decode.h"
#include "symres/x86/plt.h"

enum {
    WORD = 8,
    PUSH_IMMEDIATE = 0x68,
    ENTRY_CODE_MAX = 96,
    MOST_PARTS = 256,     /* GCC's stubs have about a hundred instructions in all */
    DEEPEST_FRAME = 1024, /* bytes */
};

typedef struct {
    ElfFile *file;
    IsDescribed is_described;
    const void *data;
    GArray *found;
} Search;

const BareCode *bare_code_at(const GArray *code, uint64_t address)
{
    for (guint i = 0; i < code->len; i++)
        if (address_range_holds(g_array_index(code, BareCode, i).range, address))
            return &g_array_index(code, BareCode, i);
    return nullptr;
}

static void add_whole(Search *search, AddressRange range, struct unwind_rule rule)
{
    const BareCode whole = {range, range.start, rule};
    g_array_append_val(search->found, whole);
}

/* How `_start` begins and ends, in crt1.o and in ld.so. */
static const struct {
    const char *first, *last;
    size_t operand; /* bytes between `last` and the closing `final` byte */
    uint8_t final;
} ENTRY_SHAPES[] = {
    {"\x31\xed\x49\x89\xd1", "\xe8", 4, 0xf4},     /* xor ebp,ebp; mov r9,rdx ... call; hlt */
    {"\x31\xed\x49\x89\xd1", "\xff\x15", 4, 0xf4}, /* the same, calling through the GOT */
    {"\x48\x89\xe7\xe8", "\x41\xff", 0, 0xe4},     /* mov rdi,rsp; call ... jmp r12 */
};

/* The size of `_start`, or 0: a library's entry point may be any function at all. */
static size_t entry_code_size(const uint8_t *code)
{
    static const char endbr64[] = "\xf3\x0f\x1e\xfa";
    size_t skipped = memcmp(code, endbr64, strlen(endbr64)) == 0 ? strlen(endbr64) : 0;
    for (size_t at = skipped; at < ENTRY_CODE_MAX; at++) {
        for (size_t i = 0; i < G_N_ELEMENTS(ENTRY_SHAPES); i++) {
            const char *first = ENTRY_SHAPES[i].first, *last = ENTRY_SHAPES[i].last;
            size_t final = at + strlen(last) + ENTRY_SHAPES[i].operand;
            if (final < ENTRY_CODE_MAX && code[final] == ENTRY_SHAPES[i].final &&
                memcmp(code + at, last, strlen(last)) == 0 &&
                memcmp(code + skipped, first, strlen(first)) == 0)
                return final + 1;
        }
    }
    return 0;
}

static void add_entry_point(Search *search, uint64_t start)
{
    const uint8_t *code = elf_file_bytes(search->file, start, ENTRY_CODE_MAX);
    size_t size = code ? entry_code_size(code) : 0;
    if (size)
        add_whole(search, (AddressRange){start, start + size},
                  (struct unwind_rule){.kind = UNWIND_ROOT});
}

static void add_plt(Search *search)
{
    AddressRange range;
    if (elf_file_section(search->file, ".plt", &range)) {
        range.start += PLT_SLOT_SIZE; /* the header, which runs only on a symbol's first call */
        const uint8_t *code = elf_file_bytes(search->file, range.start, PLT_SLOT_SIZE);
        struct unwind_rule rule = FRAMELESS_RULE;
        rule.kind = UNWIND_PLT;
        if (code && code[PLT_PUSH_START] == PUSH_IMMEDIATE)
            add_whole(search, range, rule);
    }
    /* These slots only jump. */
    if (elf_file_section(search->file, ".plt.got", &range))
        add_whole(search, range, FRAMELESS_RULE);
    if (elf_file_section(search->file, ".plt.sec", &range))
        add_whole(search, range, FRAMELESS_RULE);
}

static void note_saved(struct unwind_rule *rule, const X86Operand *operand, int offset)
{
    if (operand->kind == X86_OPERAND_REGISTER && operand->reg == REG_FP)
        rule->saved_fp = offset;
    if (operand->kind == X86_OPERAND_REGISTER && operand->reg == REG_EXTRA)
        rule->saved_extra = offset;
}

/* Makes `rule` that of the next instruction. False if this one moves the stack in another way. */
static bool step_rule(struct unwind_rule *rule, const X86Instruction *instruction)
{
    const X86Operand *first = &instruction->operands[0], *second = &instruction->operands[1];
    X86Operation operation = instruction->operation;
    if (!(instruction->written >> REG_SP & 1))
        return true;
    if (operation == X86_PUSH) {
        rule->cfa_offset += WORD;
        note_saved(rule, first, -rule->cfa_offset);
    } else if (operation == X86_POP) {
        rule->cfa_offset -= WORD;
        note_saved(rule, first, 0);
    } else if ((operation == X86_SUB || operation == X86_ADD) &&
               second->kind == X86_OPERAND_IMMEDIATE && (uint64_t)second->value < DEEPEST_FRAME) {
        rule->cfa_offset += operation == X86_SUB ? second->value : -second->value;
    } else {
        return false;
    }
    return rule->cfa_offset >= WORD && rule->cfa_offset < DEEPEST_FRAME;
}

/* Adds each instruction that can be reached from `address`, in the functions that it calls too. */
static void follow(Search *search, uint64_t function, uint64_t address, struct unwind_rule rule)
{
    X86Instruction next;
    while (search->found->len < MOST_PARTS && !bare_code_at(search->found, address) &&
           !search->is_described(address, search->data) &&
           x86_decode_one(search->file, address, &next)) {
        const BareCode part = {{address, address + next.size}, function, rule};
        g_array_append_val(search->found, part);
        address = part.range.end;

        X86Operation operation = next.operation;
        uint64_t target = next.operands[0].value;
        if (operation >= X86_CALL && operation <= X86_JUMP_IF_OTHER &&
            next.operands[0].kind == X86_OPERAND_IMMEDIATE) {
            /* The stubs' tail calls all lead backwards. */
            bool leaves = operation == X86_CALL || target < function;
            follow(search, leaves ? target : function, target,
                   operation == X86_CALL ? FRAMELESS_RULE : rule);
        }
        if (operation == X86_JUMP || operation == X86_RETURN || operation == X86_TRAP ||
            !step_rule(&rule, &next))
            return;
    }
}

/* Brief as they are, they take page faults, and so samples. */
static void add_load_stubs(Search *search, const char *section, const char *array)
{
    AddressRange range;
    uint64_t start;
    if (elf_file_section(search->file, section, &range))
        follow(search, range.start, range.start, FRAMELESS_RULE);
    if (elf_file_section(search->file, array, &range) &&
        elf_file_pointer(search->file, range.start, &start) && start)
        follow(search, start, start, FRAMELESS_RULE);
}

GArray *bare_code_find(ElfFile *file, IsDescribed is_described, const void *data)
{
    Search search = {file, is_described, data, g_array_new(false, false, sizeof(BareCode))};
    add_entry_point(&search, elf_file_entry_point(file));
    add_plt(&search);
    add_load_stubs(&search, ".init", ".init_array");
    add_load_stubs(&search, ".fini", ".fini_array");
    return search.found;
}
