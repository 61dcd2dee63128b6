#include "symres/eh_frame.h"
#include "symres/native_symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    MAX_STEPS = 200,
    MAX_FRAMES = 4,
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_unsetenv("DEBUGINFOD_URLS");
    g_autoptr(GBytes) image = g_bytes_new_static(data, size);
    g_autoptr(ElfFile) file = elf_file_from_bytes(image, "fuzzed", nullptr);
    if (!file)
        return 0;
    g_autoptr(NativeSymbols) symbols = native_symbols_new(file, nullptr);
    AddressRange range;
    uint64_t address = 0, end, value;
    if (elf_file_export(file, "spin", &range))
        elf_file_pointer(file, range.start, &value);
    for (int step = 0; step < MAX_STEPS && address < UINT64_MAX; step++, address = end) {
        NativeFrame frames[MAX_FRAMES];
        eh_frame_rule(file, address, &end);
        g_assert(end > address);
        g_assert(native_symbols_resolve(symbols, address, frames, MAX_FRAMES) <= MAX_FRAMES);
    }
    return 0;
}
