#include "tests/unit/fake_runtime.h"

#include <fcntl.h>

#define RUNTIME_PATH "/usr/bin/mono-sgen"

MonoRuntime *fake_runtime_new(uint64_t address)
{
    static MonoBinary *binary;
    if (!binary) {
        g_autoptr(ElfFile) file =
            elf_file_open(open(RUNTIME_PATH, O_RDONLY | O_CLOEXEC), RUNTIME_PATH, nullptr);
        binary = file ? mono_binary_open(file, nullptr) : nullptr;
        g_assert_nonnull(binary);
    }
    return mono_runtime_new(binary, address - mono_binary_globals(binary)->domains);
}
