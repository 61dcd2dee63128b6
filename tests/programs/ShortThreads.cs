// Thousands of threads that each work for a millisecond, beside one that works throughout.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class ShortThreads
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

    static double Work(int turns)
    {
        double before = Now();
        for (int i = 1; i < turns; i++)
            sink += 1.0 / i;
        return Now() - before;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Brief(int turns) { return Work(turns); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Lasting(int turns) { return Work(turns); }

    static void Main()
    {
        double brief = 0, lasting = 0;
        var random = new Random(1);
        for (int i = 0; i < 3000; i++) {
            var thread = new Thread(() => brief += Brief(random.Next(100000, 500000)));
            thread.Start();
            thread.Join();
            lasting += Lasting(random.Next(200000));
        }
        Console.WriteLine("Brief={0}\nLasting={1}", brief, lasting);
    }
}
