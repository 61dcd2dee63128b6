#include "symres/address_space.h"
#include "tests/unit/suite.h"

#include <unistd.h>

enum {
    BASE = 0x10000, /* far below anything that is really mapped */
    PAGES = 32,
    ROUNDS = 500,
};

static uint64_t page_address(int page)
{
    return BASE + (uint64_t)page * MEMORY_PAGE_SIZE;
}

static void assert_regions(const AddressSpace *space, const CodeRegion expected[PAGES])
{
    for (size_t i = 0; i < address_space_region_count(space); i++) {
        const CodeRegion *region = address_space_region(space, i);
        g_assert(region->start < region->end);
        g_assert(!i || address_space_region(space, i - 1)->end <= region->start);
    }
    for (int page = 0; page < PAGES; page++) {
        const CodeRegion *found = address_space_find(space, page_address(page));
        g_assert(found == address_space_find(space, page_address(page + 1) - 1));
        g_assert(!found == !expected[page].end);
        g_assert(!found ||
                 (found->module == expected[page].module && found->bias == expected[page].bias));
    }
}

/* Our own code, and anonymous memory, are laid over each other at random. */
START_TEST(a_mapping_replaces_just_what_it_covers)
{
    g_autoptr(AddressSpace) space = address_space_open(getpid(), nullptr);
    g_autoptr(Maps) maps = proc_read_maps(address_space_proc(space));
    const Mapping *own = maps_find(maps, (uintptr_t)assert_regions);
    const CodeRegion loaded = *address_space_find(space, own->start);
    ck_assert_ptr_nonnull(loaded.module);

    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    CodeRegion expected[PAGES] = {};
    for (int round = 0; round < ROUNDS; round++) {
        int first = g_rand_int_range(random, 0, PAGES);
        int last = g_rand_int_range(random, first, MIN(first + PAGES / 4, PAGES));
        bool of_file = g_rand_boolean(random), replaces = false;
        Mapping mapping = of_file ? *own : (Mapping){.executable = true, .path = ""};
        CodeRegion region = {page_address(first), page_address(last + 1), nullptr, 0};
        mapping.start = region.start;
        mapping.end = region.end;
        if (of_file) {
            region.module = loaded.module;
            region.bias = loaded.bias + region.start - own->start;
        }
        for (int page = first; page <= last; page++) {
            replaces |= expected[page].end && (expected[page].module != region.module ||
                                               expected[page].bias != region.bias);
            expected[page] = region;
        }
        ck_assert_int_eq(address_space_map(space, &mapping), replaces);
        assert_regions(space, expected);
    }
    ck_assert(!address_space_refresh(space));
}
END_TEST

START_TEST(a_mapping_that_holds_no_code_is_ignored)
{
    g_autoptr(AddressSpace) space = address_space_open(getpid(), nullptr);
    size_t count = address_space_region_count(space);
    address_space_map(space, &(Mapping){.start = BASE, .end = page_address(1), .path = ""});
    address_space_map(space, &(Mapping){BASE, BASE, .executable = true, .path = ""});
    ck_assert_uint_eq(address_space_region_count(space), count);
}
END_TEST

static const struct {
    const char *command, *name;
} applications[] = {
    {"mono /srv/My.Server.exe data.dll", "My.Server"},
    {"/usr/bin/mono-sgen --debug -O=all APP.EXE", "APP"},
    {"mono --config app.config tool.dll", "tool"},
    {"./App.exe plugin.dll", "App"},
    {"./Game.x86_64 -batchmode world mod.dll", "Game.x86_64"},
    {"python3 host.py Plugin.dll", "python3"},
    {"mono /srv/server input.dll", "server"},
    {"mono-boehm --debug server.bin", "server.bin"},
    {"mono --version", "mono"},
    {"monodevelop project.sln", "monodevelop"},
    {"", "program"},
};

START_TEST(the_application_is_the_main_assembly_or_the_host)
{
    g_auto(GStrv) words = g_strsplit(applications[_i].command, " ", 0);
    g_autofree char *name = application_name((const char *const *)words);
    ck_assert_str_eq(name, applications[_i].name);
}
END_TEST

UNIT_SUITE(address_space)
{
    tcase_add_test(tests, a_mapping_replaces_just_what_it_covers);
    tcase_add_test(tests, a_mapping_that_holds_no_code_is_ignored);
    tcase_add_loop_test(tests, the_application_is_the_main_assembly_or_the_host, 0,
                        G_N_ELEMENTS(applications));
}
