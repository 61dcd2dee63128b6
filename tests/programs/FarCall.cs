// Mono writes a far-call thunk only when a near call turns out to need code above 4 GB, which a
// program cannot bring about. So this writes the same bytes itself.
using System;
using System.Runtime.InteropServices;

static unsafe class FarCall
{
    const int ReadWriteExecute = 7, PrivateAnonymous = 0x22;

    [DllImport("libc")]
    static extern byte* mmap(IntPtr address, long size, int protection, int flags, int fd, long at);

    public static void Target() { }

    static void Main()
    {
        byte* thunk = mmap(IntPtr.Zero, 4096, ReadWriteExecute, PrivateAnonymous, -1, 0);
        *(ushort*)thunk = 0x25ff; // jmp *0(%rip)
        *(IntPtr*)(thunk + 6) =
            typeof(FarCall).GetMethod("Target").MethodHandle.GetFunctionPointer();
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
