/*
 * Gives compiled code an id, and announces each id once. Mono reuses the addresses of freed
 * dynamic methods and unloaded domains at once, for code and MonoMethod alike, so the id of such
 * mortal code is a hash of its name too.
 */
#pragma once

#include "bpf/mono_jit.h"

/* Enough of each structure for its name. */
#define METHOD_COPY_SIZE 80
#define CLASS_COPY_SIZE 224
#define SIGNATURE_PARAMS_LIMIT 32
#define COPY_STRING 0

/* Adds `size` bytes, or a string, to the name record. What is unreadable is left out. */
WALK_FUNCTION int name_copy(struct walk *walk, __u64 address, __u64 size)
{
    if (!walk)
        return false;
    __u64 used = walk->name.size;
    if (used > NAME_COPIES_SIZE || size > NAME_COPY_LIMIT)
        return false;
    struct memory_copy *copy = (struct memory_copy *)(walk->name.copies + used);
    __u8 *bytes = (__u8 *)(copy + 1);
    if (size == COPY_STRING)
        size = host_read_string(walk, bytes, NAME_COPY_LIMIT, address);
    else if (host_read(walk, bytes, size, address))
        return false;
    if (!size || size > NAME_COPY_LIMIT)
        return false;
    __builtin_memset(bytes + size, 0, 8); /* the padding is hashed */
    copy->address = address;
    /* Only a string can be this long. It may have been cut, so its terminator is left out. */
    copy->size = size - size / NAME_COPY_LIMIT;
    walk->name.size += sizeof *copy + ((size + 7) & ~7);
    return true;
}

WALK_HELPER void name_copy_class_names(struct walk *walk, __u64 klass)
{
    const struct mono_layout *layout = &walk->runtime.layout;
    walk_read_head(walk, klass, CLASS_HEAD);
    name_copy(walk, walk_head_pointer(walk, layout->class_name), COPY_STRING);
    name_copy(walk, walk_head_pointer(walk, layout->class_namespace), COPY_STRING);
}

/* Copies the parts of the entry's name that never change. A method's head has just been read. */
WALK_FUNCTION int name_copy_constants(struct walk *walk)
{
    if (!walk)
        return false;
    const struct mono_layout *layout = &walk->runtime.layout;
    if (jit_flag(walk, layout->jit_trampoline_bit))
        return name_copy(walk,
                         walk_read(walk, __u64, walk->search.target + layout->trampoline_name),
                         COPY_STRING);
    __u64 signature = walk_head_pointer(walk, layout->method_signature);
    __u64 params = walk_read(walk, __u16, signature + layout->signature_param_count);
    if (params > SIGNATURE_PARAMS_LIMIT)
        params = SIGNATURE_PARAMS_LIMIT;
    name_copy(walk, signature, layout->signature_params + 8 * params);
    name_copy(walk, walk_head_pointer(walk, layout->method_name), COPY_STRING);
    name_copy_class_names(walk, walk_head_pointer(walk, layout->method_class));
    return true;
}

static long name_hash_word(__u32 index, struct walk **context)
{
    struct name_record *name = &(*context)->name;
    name->id = hash_mix(name->id, ((__u64 *)name->copies)[index % (NAME_COPIES_SIZE / 8)]);
    return REPEAT_AGAIN;
}

/* Sets `code` to the id of the entry found, and `found.mortal`. False if it cannot be announced. */
WALK_FUNCTION int name_code(struct walk *walk)
{
    if (!walk)
        return false;
    const struct mono_layout *layout = &walk->runtime.layout;
    const struct jit_search *search = &walk->search;
    struct name_record *name = &walk->name;
    __u64 klass = 0;
    __u32 flags = 0;
    if (!jit_flag(walk, layout->jit_trampoline_bit)) {
        walk_read_head(walk, search->target, METHOD_HEAD);
        klass = walk_head_pointer(walk, layout->method_class);
        flags = walk_head_integer(walk, layout->method_flags);
    }

    name->header = walk->stack.header;
    name->header.type = RECORD_CODE;
    name->address = search->info;
    name->size = 0;
    walk->found.mortal = (search->domain | walk->read_failed |
                          (flags >> (layout->method_dynamic_bit % 32) & 1)) != 0;
    name->id = hash_mix(hash_mix(walk->salt, search->code_start), search->info);
    if (walk->found.mortal) {
        name->id = hash_mix(hash_mix(name->id, walk->unloads), search->code_size);
        name_copy_constants(walk);
        REPEAT(name->size / 8, name_hash_word, walk);
    }
    walk->code = name->id;
    if (!host_name_is_new(walk))
        return true;

    if (!walk->found.mortal)
        name_copy_constants(walk);
    name_copy(walk, search->info, layout->jit_info_size);
    name_copy(walk, search->target, METHOD_COPY_SIZE);
    if (klass)
        name_copy(walk, klass, CLASS_COPY_SIZE);
    return host_announce_name(walk);
}

WALK_HELPER __u64 name_class_id(__u64 salt, __u64 unloads, __u64 klass)
{
    return hash_mix(hash_mix(salt, unloads), klass);
}

WALK_FUNCTION int name_class(struct walk *walk, __u64 klass)
{
    if (!walk)
        return false;
    struct name_record *name = &walk->name;
    name->header = walk->stack.header;
    name->header.type = RECORD_CLASS;
    name->address = klass;
    name->size = 0;
    name->id = name_class_id(walk->salt, walk->unloads, klass);
    name_copy_class_names(walk, klass);
    name_copy(walk, klass, CLASS_COPY_SIZE);
    return host_announce_name(walk);
}
