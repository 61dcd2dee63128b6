// Spins in turn in managed code, in native_library.cc, and in code that only a perf map can name.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class MixedCode
{
    const long Rounds = 2000000;
    const int ReadWriteExecute = 7, PrivateAnonymous = 0x22;

    // push rbp; mov rbp, rsp; again: dec rdi; jnz again; pop rbp; ret
    static readonly byte[] Countdown =
        { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

    delegate void Spinner(long rounds);

    [DllImport("spin")]
    static extern void original_spin(long rounds);

    [DllImport("libc")]
    static extern IntPtr mmap(IntPtr at, long size, int protection, int flags, int fd, long offset);

    static volatile int sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ManagedSpin(long rounds)
    {
        while (rounds-- > 0)
            sink++;
    }

    static void Main(string[] arguments)
    {
        IntPtr code = mmap(IntPtr.Zero, Countdown.Length, ReadWriteExecute, PrivateAnonymous, -1, 0);
        Marshal.Copy(Countdown, 0, code, Countdown.Length);
        var generated = Marshal.GetDelegateForFunctionPointer<Spinner>(code);
        original_spin(1);
        Console.WriteLine("ready\n{0:x} {1:x}", (long)code, Countdown.Length);

        var clock = Stopwatch.StartNew();
        while (clock.Elapsed.TotalSeconds < double.Parse(arguments[0])) {
            ManagedSpin(Rounds);
            original_spin(Rounds);
            generated(Rounds);
        }
    }
}
