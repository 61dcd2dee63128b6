// Loads, runs and unloads each library in turn. Each has a `spin` like that of native_library.cc.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class NativeCalls
{
    const int Now = 2, ReadExecute = 5, PrivateAnonymous = 0x22, Page = 4096;

    delegate void Spinner(long rounds);

    [DllImport("libc")] static extern IntPtr dlopen(string path, int mode);
    [DllImport("libc")] static extern IntPtr dlsym(IntPtr library, string name);
    [DllImport("libc")] static extern int dlclose(IntPtr library);
    [DllImport("libc")] static extern long clock();
    [DllImport("libc")] static extern int munmap(IntPtr at, long size);
    [DllImport("libc")]
    static extern IntPtr mmap(IntPtr at, long size, int protection, int flags, int fd, long offset);

    static int milliseconds;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Run(string path)
    {
        IntPtr library = dlopen(path, Now), code = Marshal.ReadIntPtr(dlsym(library, "spin"));
        var spin = Marshal.GetDelegateForFunctionPointer<Spinner>(code);
        Console.WriteLine("{0}={1}", path, (long)code);
        for (long end = clock() + 1000L * milliseconds; clock() < end;)
            spin(100000);
        dlclose(library);
    }

    // Usage: CPU_MILLISECONDS LIBRARY...
    // Each line of input gives a number of mappings to make before the next library.
    static void Main(string[] arguments)
    {
        milliseconds = int.Parse(arguments[0]);
        Console.WriteLine("ready");
        for (int i = 1; i < arguments.Length; i++) {
            for (int left = int.Parse(Console.ReadLine() ?? "0"); left > 0; left--)
                munmap(mmap(IntPtr.Zero, Page, ReadExecute, PrivateAnonymous, -1, 0), Page);
            Run(arguments[i]);
        }
    }
}
