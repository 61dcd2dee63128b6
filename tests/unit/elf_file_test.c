/* The truth here is what the dynamic linker made of this process's own libc and vDSO. */
#include "symres/eh_frame.h"
#include "symres/native_symbols.h"
#include "tests/unit/suite.h"

#include <dlfcn.h>
#include <sys/auxv.h>

typedef struct {
    ElfFile *file;
    uint64_t bias;
} Loaded;

static Loaded open_libc(void)
{
    g_autoptr(Proc) proc = proc_open(getpid(), nullptr);
    g_autoptr(Maps) maps = proc_read_maps(proc);
    const Mapping *code = maps_find(maps, (uintptr_t)dlsym(RTLD_DEFAULT, "getppid"));
    Loaded libc = {elf_file_open(proc_open_mapped(proc, code, nullptr), code->path, nullptr), 0};
    ck_assert(libc.file && elf_file_bias(libc.file, code, &libc.bias));
    for (size_t i = 0; i < maps_count(maps); i++) {
        uint64_t bias;
        if (maps_at(maps, i)->inode == code->inode)
            ck_assert(elf_file_bias(libc.file, maps_at(maps, i), &bias) && bias == libc.bias);
    }
    return libc;
}

static GBytes *copy_vdso(void)
{
    g_autoptr(Proc) proc = proc_open(getpid(), nullptr);
    g_autoptr(Maps) maps = proc_read_maps(proc);
    const Mapping *vdso = maps_find(maps, getauxval(AT_SYSINFO_EHDR));
    return g_bytes_new(GSIZE_TO_POINTER(vdso->start), vdso->end - vdso->start);
}

START_TEST(exports_bytes_and_pointers_are_what_was_loaded)
{
    Loaded libc = open_libc();
    void *handle = dlopen("libc.so.6", RTLD_NOW);
    AddressRange range, function;
    /* This one has an older version too, at another address. */
    ck_assert(elf_file_export(libc.file, "pthread_cond_wait", &range));
    const void *code = dlsym(handle, "pthread_cond_wait");
    ck_assert_uint_eq(range.start + libc.bias, (uintptr_t)code);
    size_t size = range.end - range.start;
    ck_assert_mem_eq(elf_file_bytes(libc.file, range.start, size), code, size);
    ck_assert(eh_frame_function(libc.file, range.end - 1, &function));
    ck_assert_uint_eq(function.start, range.start);

    uint64_t pointer;
    ck_assert(elf_file_export(libc.file, "h_errlist", &range));
    ck_assert(elf_file_pointer(libc.file, range.start, &pointer));
    ck_assert_uint_eq(pointer + libc.bias, *(uint64_t *)dlsym(handle, "h_errlist"));

    ck_assert(!elf_file_export(libc.file, "_dl_argv", &range)); /* imported, not defined */
    ck_assert_ptr_null(elf_file_bytes(libc.file, function.start, SIZE_MAX));
    elf_file_unref(libc.file);
}
END_TEST

START_TEST(truncation_keeps_what_was_read_and_fails_the_rest)
{
    Loaded libc = open_libc();
    g_autoptr(GMappedFile) image =
        g_mapped_file_new_from_fd(elf_file_fd(libc.file), false, nullptr);
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(image);
    g_autoptr(ElfFile) copy = elf_file_from_bytes(bytes, "libc", nullptr);
    AddressRange text;
    ck_assert(elf_file_section(copy, ".text", &text));
    const uint8_t *first = elf_file_bytes(copy, text.start, 64);

    ck_assert_int_eq(ftruncate(elf_file_fd(copy), 0), 0);
    ck_assert_mem_eq(first, elf_file_bytes(libc.file, text.start, 64), 64);
    ck_assert_ptr_null(elf_file_bytes(copy, text.end - 64, 64));
    uint64_t end;
    ck_assert_int_eq(eh_frame_rule(copy, text.start, &end).kind, UNWIND_NONE);
    elf_file_unref(libc.file);
}
END_TEST

START_TEST(foreign_files_are_refused_with_the_cause)
{
    static const struct {
        size_t offset;
        uint8_t value;
        const char *message;
    } cases[] = {
        {0, '#', "f is not an ELF file"},
        {EI_CLASS, ELFCLASS32, "f is a 32-bit program: use a 64-bit one"},
        {offsetof(Elf64_Ehdr, e_machine), EM_AARCH64, "f is not for x86-64"},
        {offsetof(Elf64_Ehdr, e_phoff) + 3, 1, "f is damaged or cut short"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GByteArray *image = g_bytes_unref_to_array(copy_vdso());
        image->data[cases[i].offset] = cases[i].value;
        g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(image);
        g_autoptr(GError) error = nullptr;
        ck_assert_ptr_null(elf_file_from_bytes(bytes, "f", &error));
        ck_assert_str_eq(error->message, cases[i].message);
    }
}
END_TEST

START_TEST(the_vdso_is_named_and_unwound)
{
    g_autoptr(GBytes) image = copy_vdso();
    g_autoptr(ElfFile) file = elf_file_from_bytes(image, "[vdso]", nullptr);
    g_autoptr(NativeSymbols) symbols = native_symbols_new(file, nullptr);
    AddressRange range;
    uint64_t end;
    ck_assert(elf_file_export(file, "__vdso_clock_gettime", &range));
    ck_assert_str_eq(native_symbols_name(symbols, range.start), "clock_gettime");
    struct unwind_rule rule = eh_frame_rule(file, range.start, &end);
    ck_assert(rule.kind == UNWIND_REGISTER && rule.cfa_register == REG_SP && rule.cfa_offset == 8);
}
END_TEST

START_TEST(rules_advance_and_names_are_bounded_in_damaged_files)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        GByteArray *image = g_bytes_unref_to_array(copy_vdso());
        for (int i = 0; i < 30; i++)
            image->data[g_rand_int_range(random, 0, image->len)] = g_rand_int(random);
        g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(image);
        g_autoptr(ElfFile) file = elf_file_from_bytes(bytes, "[vdso]", nullptr);
        g_autoptr(NativeSymbols) symbols = file ? native_symbols_new(file, nullptr) : nullptr;
        for (uint64_t address = 0, end; file && address < g_bytes_get_size(bytes); address = end) {
            NativeFrame frame;
            eh_frame_rule(file, address, &end);
            if (end <= address || native_symbols_resolve(symbols, address, &frame, 1) != 1)
                ck_abort_msg("round %d, address %lx", round, address);
        }
    }
}
END_TEST

UNIT_SUITE(elf_file)
{
    tcase_add_test(tests, exports_bytes_and_pointers_are_what_was_loaded);
    tcase_add_test(tests, truncation_keeps_what_was_read_and_fails_the_rest);
    tcase_add_test(tests, foreign_files_are_refused_with_the_cause);
    tcase_add_test(tests, the_vdso_is_named_and_unwound);
    tcase_add_test(tests, rules_advance_and_names_are_bounded_in_damaged_files);
}
