// Spins at the end of a stack of many kinds of frame, after printing that stack as Mono sees it.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

interface IStep { void Go(); }

struct Boxed : IStep
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Go() { OwnStack.ThroughNativeCode(); }
}

class Holder<T>
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Pass<U>(T first, U second, IStep step) { step.Go(); }
}

class OwnStack
{
    delegate int Comparer(IntPtr a, IntPtr b);

    [DllImport("libc")]
    static extern void qsort(int[] items, IntPtr count, IntPtr size, Comparer compare);

    static double sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin()
    {
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 700;)
            for (int i = 1; i < 1000000; i++)
                sink += 1.0 / i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Report(IntPtr a, IntPtr b)
    {
        foreach (var frame in new StackTrace(1, true).GetFrames())
            Console.WriteLine("{0} {1}", frame.GetMethod().Name, frame.GetFileLineNumber());
        Spin();
        return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void ThroughNativeCode()
    {
        qsort(new[] { 2, 1 }, (IntPtr)2, (IntPtr)4, Report);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void InFinally()
    {
        try {
            sink++;
        } finally {
            new Holder<string>().Pass("", 1L, new Boxed());
        }
    }

    static void Main()
    {
        var items = new List<string> { "b", "a" };
        items.Sort((a, b) => {
            if (sink == 0)
                InFinally();
            return 0;
        });
    }
}
