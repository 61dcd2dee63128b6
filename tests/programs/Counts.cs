// Collects and throws as often as it is told to, and says what the runtime counted.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

class Expected : Exception { }

class Counts
{
    const int Trickle = 4000; // a flood ends with this many, few enough a second for all to be seen
    static object sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ThrowOften() { throw new Expected(); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ThrowRarely() { throw new Expected(); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Dereference(string text) { return text.Length; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Divide(int by) { return 1000 / by; }

    // Thousands of nursery collections a second, and amid them one long pause.
    static void Flood()
    {
        var list = new LinkedList<int>(Enumerable.Range(0, 2000000));
        GC.Collect();
        Console.WriteLine("ready");
        Console.ReadLine();
        int minor = GC.CollectionCount(0);
        var longest = new Stopwatch();
        for (int i = 0; i < 20000; i++) {
            GC.Collect(0);
            if (i == 15000) {
                longest.Start();
                GC.Collect();
                longest.Stop();
            }
        }
        Console.WriteLine("minor={0}\nlongest={1}\ndone", GC.CollectionCount(0) - minor,
                          longest.Elapsed.Ticks * 100);
        Console.ReadLine();
        GC.KeepAlive(list);
    }

    // Each of Boehm's collections marks the whole heap, so that must be small until the long one.
    static void FloodOfOneGeneration(int restMs)
    {
        Console.WriteLine("ready");
        Console.ReadLine();
        int before = GC.CollectionCount(0);
        for (int i = 0; i < 20000; i++)
            GC.Collect();
        Thread.Sleep(restMs);
        var list = new LinkedList<int>(Enumerable.Range(0, 2000000));
        var longest = Stopwatch.StartNew();
        GC.Collect();
        longest.Stop();
        Console.WriteLine("major={0}\nlongest={1}\ndone", GC.CollectionCount(0) - before,
                          longest.Elapsed.Ticks * 100);
        Console.ReadLine();
        GC.KeepAlive(list);
    }

    // Floods of throws, long and short in turn, and so far apart that whole seconds have none.
    static void Bursts(int bursts)
    {
        Console.WriteLine("ready");
        Console.ReadLine();
        int throws = 0;
        for (int burst = 0; burst < bursts; burst++) {
            Thread.Sleep(burst > 0 ? 2000 : 0);
            var clock = Stopwatch.StartNew();
            for (; clock.ElapsedMilliseconds < (burst % 2 == 0 ? 700 : 100); throws++) {
                try {
                    ThrowOften();
                } catch (Expected) {
                }
            }
        }
        Console.WriteLine("throws={0}\ndone", throws);
        Console.ReadLine();
    }

    static void Main(string[] arguments)
    {
        if (arguments[0] == "bursts") {
            Bursts(int.Parse(arguments[1]));
            return;
        }
        if (arguments[0] == "collections") {
            if (GC.MaxGeneration > 0)
                Flood();
            else
                FloodOfOneGeneration(0);
            return;
        }
        if (arguments[0] == "ebb") {
            FloodOfOneGeneration(1000);
            return;
        }
        int throws = int.Parse(arguments[0]);
        Console.WriteLine("ready");
        Console.ReadLine();
        int minor = GC.CollectionCount(0), major = GC.CollectionCount(GC.MaxGeneration);

        for (int i = 0; i < throws; i++) {
            if (throws > Trickle && i >= throws - Trickle && i % 3 == 0)
                Thread.Sleep(1);
            try {
                if (i % 4 == 0)
                    ThrowRarely();
                else
                    ThrowOften();
            } catch (Expected) {
            }
        }
        for (int i = 0; i < 7; i++) {
            try {
                Dereference(null);
            } catch (NullReferenceException) {
            }
            try {
                Divide(0);
            } catch (DivideByZeroException) {
            }
        }
        // Enough survives for the runtime to start major collections of its own.
        var kept = new object[200000];
        for (int i = 0; i < 2000000; i++)
            sink = kept[i % kept.Length] = new byte[100];
        for (int i = 0; i < 3; i++)
            GC.Collect();

        Console.WriteLine("minor={0}\nmajor={1}\ndone", GC.CollectionCount(0) - minor,
                          GC.CollectionCount(GC.MaxGeneration) - major);
        Console.ReadLine();
    }
}
