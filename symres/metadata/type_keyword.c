#include "symres/metadata/type_keyword.h"

#include <glib.h>

#define SYSTEM "System."

static const struct {
    const char *keyword, *class_name;
} primitives[] = {
    [0x01] = {"void", SYSTEM "Void"},
    [0x02] = {"bool", SYSTEM "Boolean"},
    [0x03] = {"char", SYSTEM "Char"},
    [0x04] = {"sbyte", SYSTEM "SByte"},
    [0x05] = {"byte", SYSTEM "Byte"},
    [0x06] = {"int16", SYSTEM "Int16"},
    [0x07] = {"uint16", SYSTEM "UInt16"},
    [0x08] = {"int", SYSTEM "Int32"},
    [0x09] = {"uint", SYSTEM "UInt32"},
    [0x0a] = {"long", SYSTEM "Int64"},
    [0x0b] = {"ulong", SYSTEM "UInt64"},
    [0x0c] = {"single", SYSTEM "Single"},
    [0x0d] = {"double", SYSTEM "Double"},
    [0x0e] = {"string", SYSTEM "String"},
    [0x16] = {"typedbyref", SYSTEM "TypedReference"},
    [0x18] = {"intptr", SYSTEM "IntPtr"},
    [0x19] = {"uintptr", SYSTEM "UIntPtr"},
    [0x1c] = {"object", SYSTEM "Object"},
};

const char *type_name_keyword(unsigned element)
{
    return element < G_N_ELEMENTS(primitives) ? primitives[element].keyword : nullptr;
}

const char *type_name_keyword_class(unsigned element)
{
    return element < G_N_ELEMENTS(primitives) ? primitives[element].class_name : nullptr;
}

const char *type_name_keyword_of_class(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(primitives); i++)
        if (primitives[i].keyword && g_str_equal(name, primitives[i].class_name + strlen(SYSTEM)))
            return primitives[i].keyword;
    return nullptr;
}

static const char *class_of_word(const char *word, size_t length)
{
    /* In a compiler's "<single>d__1", the word is the name of a method. */
    if (word[length] == '>' && g_ascii_isalnum(word[length + 1]))
        return nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(primitives); i++) {
        const char *keyword = primitives[i].keyword;
        if (keyword && strlen(keyword) == length && memcmp(word, keyword, length) == 0)
            return primitives[i].class_name;
    }
    return nullptr;
}

char *type_name_without_keywords(const char *spelled)
{
    static const char punctuation[] = "<>[](),*& ";
    GString *text = g_string_new(nullptr);
    while (*spelled) {
        size_t length = MAX(strcspn(spelled, punctuation), 1);
        const char *class_name = class_of_word(spelled, length);
        g_string_append_len(text, class_name ? class_name : spelled,
                            class_name ? -1 : (gssize)length);
        spelled += length;
    }
    return g_string_free(text, false);
}
