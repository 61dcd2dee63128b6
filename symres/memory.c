#include "symres/memory.h"

#include "symres/error.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    CACHE_PAGES = 256,       /* direct-mapped */
    STRING_STEP = 128,       /* most names fit in one read */
    MOST_NAME_LENGTH = 4096, /* of one identifier; compilers stop at 1,024 */
};

void memory_free(Memory *memory)
{
    if (memory && memory->release)
        memory->release(memory);
    g_free(memory);
}

bool memory_read(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    return address >= MEMORY_PAGE_SIZE && address + size >= address &&
           memory->read(memory, address, buffer, size);
}

static uint64_t read_integer(Memory *memory, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return memory_read(memory, address, &value, size) ? value : 0;
}

uint64_t memory_read_u64(Memory *memory, uint64_t address)
{
    return read_integer(memory, address, sizeof(uint64_t));
}

uint32_t memory_read_u32(Memory *memory, uint64_t address)
{
    return read_integer(memory, address, sizeof(uint32_t));
}

uint16_t memory_read_u16(Memory *memory, uint64_t address)
{
    return read_integer(memory, address, sizeof(uint16_t));
}

uint8_t memory_read_u8(Memory *memory, uint64_t address)
{
    return read_integer(memory, address, sizeof(uint8_t));
}

static size_t rest_of_page(uint64_t address)
{
    return MEMORY_PAGE_SIZE - address % MEMORY_PAGE_SIZE;
}

char *memory_read_string(Memory *memory, uint64_t address, size_t limit)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    while (text->len <= limit) {
        char step[STRING_STEP];
        size_t extent = memory->extent ? memory->extent(memory, address) : rest_of_page(address);
        size_t size = MIN(sizeof step, extent);
        if (!memory_read(memory, address, step, size))
            return nullptr;
        size_t length = strnlen(step, size);
        g_string_append_len(text, step, length);
        if (length < size && text->len <= limit)
            return g_string_free(g_steal_pointer(&text), false);
        address += size;
    }
    return nullptr;
}

char *memory_read_name(Memory *memory, uint64_t address)
{
    return memory_read_string(memory, memory_read_u64(memory, address), MOST_NAME_LENGTH);
}

typedef struct {
    Memory memory;
    int fd;
} ProcessMemory;

static bool process_read(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    return pread(((ProcessMemory *)memory)->fd, buffer, size, address) == (ssize_t)size;
}

static void process_release(Memory *memory)
{
    close(((ProcessMemory *)memory)->fd);
}

Memory *memory_open_process(pid_t pid, GError **error)
{
    /* Unlike process_vm_readv, the file stays bound to this address space if the pid is reused. */
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        g_set_error(error, SYMRES_ERROR, 0, "cannot read the memory of process %d: %s", pid,
                    g_strerror(errno));
        return nullptr;
    }
    ProcessMemory *process = g_new(ProcessMemory, 1);
    *process = (ProcessMemory){{.read = process_read, .release = process_release}, fd};
    return &process->memory;
}

typedef struct {
    Memory memory;
    Memory *below;
    uint64_t addresses[CACHE_PAGES]; /* 0 for an empty slot */
    uint8_t (*pages)[MEMORY_PAGE_SIZE];
} MemoryCache;

static const uint8_t *cached_page(MemoryCache *cache, uint64_t page)
{
    size_t slot = page / MEMORY_PAGE_SIZE % CACHE_PAGES;
    if (cache->addresses[slot] != page) {
        bool read = memory_read(cache->below, page, cache->pages[slot], MEMORY_PAGE_SIZE);
        cache->addresses[slot] = read ? page : 0;
    }
    return cache->addresses[slot] ? cache->pages[slot] : nullptr;
}

static bool cache_read(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        uint64_t at = address + done;
        const uint8_t *page = cached_page((MemoryCache *)memory, at - at % MEMORY_PAGE_SIZE);
        if (!page)
            return false;
        size_t step = MIN(size - done, rest_of_page(at));
        memcpy((uint8_t *)buffer + done, page + at % MEMORY_PAGE_SIZE, step);
        done += step;
    }
    return true;
}

static void cache_release(Memory *memory)
{
    g_free(((MemoryCache *)memory)->pages);
}

Memory *memory_cache_new(Memory *below)
{
    MemoryCache *cache = g_new0(MemoryCache, 1);
    cache->memory = (Memory){.read = cache_read, .release = cache_release};
    cache->below = below;
    cache->pages = g_malloc_n(CACHE_PAGES, MEMORY_PAGE_SIZE);
    return &cache->memory;
}

void memory_cache_clear(Memory *cache)
{
    memset(((MemoryCache *)cache)->addresses, 0, sizeof((MemoryCache *)cache)->addresses);
}

typedef struct {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
} Copy;

typedef struct {
    Memory memory;
    Memory *below;
    GArray *copies;
} MemoryOverlay;

static const Copy *find_copy(const MemoryOverlay *overlay, uint64_t address, size_t size)
{
    for (guint i = 0; i < overlay->copies->len; i++) {
        const Copy *copy = &g_array_index(overlay->copies, Copy, i);
        uint64_t offset = address - copy->address;
        if (offset < copy->size && size <= copy->size - offset)
            return copy;
    }
    return nullptr;
}

static bool overlay_read(Memory *memory, uint64_t address, void *buffer, size_t size)
{
    const MemoryOverlay *overlay = (MemoryOverlay *)memory;
    const Copy *copy = find_copy(overlay, address, size);
    if (!copy)
        return memory_read(overlay->below, address, buffer, size);
    memcpy(buffer, copy->bytes + (address - copy->address), size);
    return true;
}

static size_t overlay_extent(Memory *memory, uint64_t address)
{
    const Copy *copy = find_copy((MemoryOverlay *)memory, address, 1);
    return copy ? copy->address + copy->size - address : rest_of_page(address);
}

static void overlay_release(Memory *memory)
{
    g_array_unref(((MemoryOverlay *)memory)->copies);
}

Memory *memory_overlay_new(Memory *below)
{
    MemoryOverlay *overlay = g_new(MemoryOverlay, 1);
    *overlay = (MemoryOverlay){{overlay_read, overlay_release, overlay_extent},
                               below,
                               g_array_new(false, false, sizeof(Copy))};
    return &overlay->memory;
}

void memory_overlay_add(Memory *overlay, uint64_t address, const void *bytes, size_t size)
{
    Copy copy = {address, bytes, size};
    g_array_append_val(((MemoryOverlay *)overlay)->copies, copy);
}
