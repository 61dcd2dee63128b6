/* Every assembly that an image asks for is answered with mscorlib, whose rows are many. */
#include "symres/mono/aot_image.h"

#include <fcntl.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    PIECES = 600
};

static Assembly *find_mscorlib([[maybe_unused]] const char *name, [[maybe_unused]] const char *mvid,
                               [[maybe_unused]] void *data)
{
    static Assembly *mscorlib;
    if (!mscorlib)
        mscorlib = assembly_read_file(open("/usr/lib/mono/4.5/mscorlib.dll", O_RDONLY), nullptr);
    g_assert(mscorlib);
    return mscorlib;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(ElfFile) file = elf_file_from_bytes(bytes, "image", nullptr);
    g_autoptr(AotImage) image = file ? aot_image_open(file, nullptr) : nullptr;
    if (!image)
        return 0;
    AotCode code = {};
    for (unsigned i = 0; i < PIECES && aot_image_next(image, &code); i++) {
        g_assert(code.start < code.end && code.epilog_size <= code.end - code.start);
        g_free(g_memdup2(code.unwind_ops, code.unwind_size));
        aot_name_free(aot_image_describe(image, &code, find_mscorlib, nullptr));
        uint32_t il_offset;
        aot_image_il_offset(image, &code, code.end - 1, &il_offset);
    }
    return 0;
}
