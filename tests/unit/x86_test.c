/* The decoder and the finder of guarded calls, on code in this very program. */
#include "symres/eh_frame.h"
#include "symres/x86/guarded_call.h"
#include "symres/x86/search.h"
#include "tests/unit/suite.h"

#include <fcntl.h>
#include <link.h>

enum {
    COUNTER_OFFSET = 0x158
};

/* The shapes that compilers give `if (state.counter) raise(...)`. None of it is ever run. */
__asm__(".pushsection .bss\n"
        "x86_state: .skip 0x200\n"
        ".text\n"
        "x86_raise: .cfi_startproc; ret; .cfi_endproc\n"
        "x86_guards: .cfi_startproc\n"
        "    lea x86_state(%rip), %rax; mov 0x158(%rax), %r8d; test %r8d, %r8d\n"
        "x86_cold_jump: jne 1f\n"
        /* An outer test, and then the call's own. */
        "2:  mov 0x158(%r12), %eax; test %eax, %eax; je 3f\n"
        "    cmpl $0, x86_state+0x158(%rip)\n"
        "x86_inline_jump: je 3f\n"
        "    mov %rbx, 8(%rsp); mov 8(%rsp), %rdi; xor %esi, %esi; call x86_raise\n"
        /* Another field at the same offset. */
        "3:  mov 0x158(%rbx), %eax; test %eax, %eax; je 4f; call x86_accessor\n"
        "4:  ret\n"
        "1:  mov %rdi, %rsi; mov 16(%rsp), %rdi; mov $7, %edx; lea 8(%rbp), %rcx\n"
        "    call x86_raise; jmp 2b\n"
        ".cfi_endproc\n"
        "x86_accessor: .cfi_startproc\n"
        "    push %rbx; mov %rdi, %rbx; call x86_raise; mov 8(%rdi), %rax; mov 72(%rbx), %rax\n"
        "    pop %rbx; jmp x86_guards\n"
        ".cfi_endproc\n"
        ".popsection\n");

extern const char x86_state[], x86_raise[], x86_guards[], x86_cold_jump[], x86_inline_jump[],
    x86_accessor[];

static uint64_t in_file(const char *symbol)
{
    return (uintptr_t)symbol - _r_debug.r_map->l_addr;
}

static ElfFile *open_self(void)
{
    return elf_file_open(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), "self", nullptr);
}

static void check_argument(struct probe_argument argument, int kind, int reg, int64_t value)
{
    ck_assert_int_eq(argument.kind, kind);
    ck_assert_int_eq(argument.reg, reg);
    ck_assert_int_eq(argument.value, value);
}

START_TEST(guards_are_found_with_their_arguments)
{
    g_autoptr(ElfFile) file = open_self();
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(X86GuardedCall));
    x86_find_guarded_calls(file, (AddressRange){in_file(x86_guards), in_file(x86_accessor)},
                           (X86Counter){in_file(x86_state) + COUNTER_OFFSET, in_file(x86_state)},
                           in_file(x86_raise), found);
    ck_assert_uint_eq(found->len, 2);
    const X86GuardedCall *cold = &g_array_index(found, X86GuardedCall, 0), *inner = cold + 1;
    ck_assert_uint_eq(cold->jump, in_file(x86_cold_jump));
    check_argument(cold->arguments[0], PROBE_ARGUMENT_MEMORY, CPU_RSP, 16);
    check_argument(cold->arguments[1], PROBE_ARGUMENT_REGISTER, CPU_RDI, 0);
    check_argument(cold->arguments[2], PROBE_ARGUMENT_CONSTANT, 0, 7);
    check_argument(cold->arguments[3], PROBE_ARGUMENT_REGISTER, CPU_RBP, 8);
    ck_assert_uint_eq(inner->jump, in_file(x86_inline_jump));
    /* At the jump, that stack slot does not hold the argument yet. */
    ck_assert_int_eq(inner->arguments[0].kind, PROBE_ARGUMENT_NONE);
    check_argument(inner->arguments[1], PROBE_ARGUMENT_CONSTANT, 0, 0);
}
END_TEST

START_TEST(an_accessor_is_followed_across_a_call)
{
    g_autoptr(ElfFile) file = open_self();
    g_autoptr(GArray) code = x86_decode_function(file, in_file(x86_accessor) + 1);
    int64_t field;
    ck_assert(x86_accessor_field(code, &field));
    ck_assert_int_eq(field, 72);
    g_autoptr(GArray) callees = x86_callees(code);
    const uint64_t expected[] = {in_file(x86_raise), in_file(x86_guards)};
    ck_assert_uint_eq(callees->len, 2);
    ck_assert_mem_eq(callees->data, expected, sizeof expected);
}
END_TEST

/* The scan by bytes must find every global that decoding finds, wherever it falls in a block. */
START_TEST(no_use_of_a_global_escapes_the_scan)
{
    g_autoptr(ElfFile) file = open_self();
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    AddressRange text, function;
    ck_assert(elf_file_section(file, ".text", &text));
    for (;;) {
        if (!eh_frame_function(file, g_rand_int_range(random, text.start, text.end), &function))
            continue;
        g_autoptr(GArray) code = x86_decode(file, function);
        const X86Instruction *at = x86_at(code, g_rand_int_range(random, 0, code->len));
        const X86Operand *global = x86_operand(at, X86_OPERAND_GLOBAL);
        if (!global || (uint64_t)global->value < text.end)
            continue;
        g_autoptr(GArray) places =
            x86_find_mentions(file, (AddressRange){global->value, global->value + 1});
        bool found = false;
        for (guint i = 0; i < places->len; i++)
            found |= g_array_index(places, uint64_t, i) - at->address < at->size;
        ck_assert(found);
        return;
    }
}
END_TEST

UNIT_SUITE(x86)
{
    tcase_add_test(tests, guards_are_found_with_their_arguments);
    tcase_add_test(tests, an_accessor_is_followed_across_a_call);
    tcase_add_loop_test(tests, no_use_of_a_global_escapes_the_scan, 0, 8);
}
