/*
 * A native program that loads the runtime late, as a game engine does, having used up the pthread
 * keys that glibc stores inline. Usage: dlopen_host LIBRARY PREFIX ASSEMBLY [ARGUMENT...]
 * With options of `mono` before the assembly, it hands over to the runtime's own main.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

enum {
    KEYS_TAKEN = 40
};

int main(int argc, char **argv)
{
    for (int i = 0; i < KEYS_TAKEN; i++) {
        pthread_key_t key;
        pthread_key_create(&key, nullptr);
    }
    void *library = argc > 3 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : nullptr;
    if (!library) {
        fprintf(stderr, "%s\n", argc > 3 ? dlerror() : "too few arguments");
        return 1;
    }
    if (argv[3][0] == '-') {
        int (*mono_main)(int, char **) = dlsym(library, "mono_main");
        return mono_main(argc - 2, argv + 2);
    }
    void (*set_root)(const char *) = dlsym(library, "mono_assembly_setrootdir");
    void (*parse_config)(const char *) = dlsym(library, "mono_config_parse");
    void *(*start)(const char *, const char *) = dlsym(library, "mono_jit_init_version");
    void *(*open_assembly)(void *, const char *) = dlsym(library, "mono_domain_assembly_open");
    int (*execute)(void *, void *, int, char **) = dlsym(library, "mono_jit_exec");

    char root[4096];
    snprintf(root, sizeof root, "%s/lib", argv[2]);
    set_root(root);
    parse_config(nullptr);
    void *domain = start(argv[3], "v4.0.30319");
    return execute(domain, open_assembly(domain, argv[3]), argc - 3, argv + 3);
}
