// Spins at a given depth for a given time, and then ends in a given way.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Lifetime
{
    [DllImport("libc")]
    static extern int raise(int signal);

    static double sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin(int milliseconds)
    {
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds;)
            for (int i = 1; i < 100000; i++)
                sink += 1.0 / i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Descend(int depth, int milliseconds)
    {
        if (depth > 1)
            Descend(depth - 1, milliseconds);
        else
            Spin(milliseconds);
        sink++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void End(string[] arguments)
    {
        if (arguments.Length > 2)
            raise(int.Parse(arguments[2]));
    }

    // Usage: DEPTH MILLISECONDS [SIGNAL]
    static void Main(string[] arguments)
    {
        Console.WriteLine("ready");
        var thread = new Thread(() => Descend(int.Parse(arguments[0]), int.Parse(arguments[1])),
                                16 << 20);
        thread.Start();
        thread.Join();
        End(arguments);
    }
}
