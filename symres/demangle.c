#include "symres/demangle.h"

#include <glib.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    MAX_NAME = 16384
};

/* What GCC and LLVM append to a function's specialised copies and split-off parts. */
static const char *const CLONE_SUFFIXES[] = {".cold",      ".constprop.", ".isra.",     ".part.",
                                             ".lto_priv.", ".llvm.",      ".localalias"};

typedef struct {
    char text[MAX_NAME];
    size_t length;
    jmp_buf too_long;
} Output;

/* Back-references let a short symbol expand exponentially, and the callback cannot say stop. */
static void append(const char *text, size_t length, void *data)
{
    Output *output = data;
    if (length > MAX_NAME - output->length)
        longjmp(output->too_long, 1); /* this form of the demangler allocates nothing */
    memcpy(output->text + output->length, text, length);
    output->length += length;
}

static bool demangle_cplusplus(const char *symbol, Output *output)
{
    output->length = 0;
    if (setjmp(output->too_long))
        return false;
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, append, output);
}

char *demangle(const char *symbol)
{
    g_autofree char *plain = g_strndup(symbol, strnlen(symbol, MAX_NAME));
    *strchrnul(plain, '@') = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(CLONE_SUFFIXES); i++) {
        char *suffix = strstr(plain, CLONE_SUFFIXES[i]);
        if (suffix && suffix > plain)
            *suffix = '\0';
    }
    Output output;
    return demangle_cplusplus(plain, &output) ? g_strndup(output.text, output.length)
                                              : g_strdup(plain);
}
