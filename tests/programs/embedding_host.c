/* Loads a runtime late, as a game does: `host LIBRARY MONO_ARGUMENTS...`. */
#include <dlfcn.h>
#include <stdio.h>

#ifdef LINKED /* with the runtime's static library instead: `host MONO_ARGUMENTS...` */
int mono_main(int argc, char **argv);

int main(int argc, char **argv)
{
    return mono_main(argc, argv);
}
#else
int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    int (*mono_main)(int, char **) = library ? dlsym(library, "mono_main") : NULL;
    if (!mono_main) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return mono_main(argc - 1, argv + 1);
}
#endif
