// Splits its CPU time between methods, and says how much each got by the thread's own clock.
// Usage: SECONDS, or `brief` for thousands of threads that each work for a millisecond.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class CpuShares
{
    const int ThreadClock = 3;

    [DllImport("libc")]
    static extern int clock_gettime(int clock, long[] time);

    static double sink;

    static double Now()
    {
        var time = new long[2];
        clock_gettime(ThreadClock, time);
        return time[0] + time[1] / 1e9;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin(int turns)
    {
        for (int i = 1; i < turns; i++)
            sink += 1.0 / i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Large(int turns) { Spin(6 * turns); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Medium(int turns) { Spin(3 * turns); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Small(int turns) { Spin(turns); }

    static double Run(Action<int> method, int turns)
    {
        double before = Now();
        method(turns);
        return Now() - before;
    }

    static void BriefThreads()
    {
        double medium = 0, small = 0;
        var random = new Random(1);
        for (int i = 0; i < 3000; i++) {
            var thread = new Thread(() => medium += Run(Medium, random.Next(33000, 167000)));
            thread.Start();
            thread.Join();
            small += Run(Small, random.Next(200000));
        }
        Console.WriteLine("Medium={0}\nSmall={1}", medium, small);
    }

    static void Main(string[] arguments)
    {
        if (arguments[0] == "brief")
            BriefThreads();
        else
            ThreeShares(double.Parse(arguments[0]));
    }

    static void ThreeShares(double seconds)
    {
        double large = 0, medium = 0, small = 0;
        var random = new Random(1);
        Console.WriteLine("ready");
        while (large + medium + small < seconds) {
            int turns = random.Next(100000, 900000);
            large += Run(Large, turns);
            small += Run(Small, turns);
            var late = new Thread(() => medium += Run(Medium, turns));
            late.Name = "A thread with a name too long for the kernel";
            late.Start();
            late.Join();
        }
        Console.WriteLine("Large={0}\nMedium={1}\nSmall={2}", large, medium, small);
    }
}
