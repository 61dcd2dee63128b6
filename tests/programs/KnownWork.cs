// Does a known amount of each thing that is recorded, once it is told to.
using System;
using System.Diagnostics;
using System.IO;
using System.Runtime.CompilerServices;
using System.Threading;

class Crate { public long a, b, c, d; }
class Turnstile { }
class Refusal : Exception { }

class KnownWork
{
    internal static object kept;
    static double sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compute()
    {
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 300;)
            for (int i = 1; i < 100000; i++)
                sink += 1.0 / i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Allocate()
    {
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 500;)
            for (int i = 0; i < 1000; i++)
                kept = new Crate();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Contend()
    {
        var gate = new Turnstile();
        var waiter = new Thread(() => { lock (gate) sink++; });
        lock (gate) {
            waiter.Start();
            while (waiter.ThreadState != System.Threading.ThreadState.WaitSleepJoin)
                Thread.Sleep(1);
            Thread.Sleep(200);
        }
        waiter.Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Throw()
    {
        for (int i = 0; i < 25; i++) {
            try {
                throw new Refusal();
            } catch (Refusal) {
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void UseFiles()
    {
        File.WriteAllText("settings.txt", "");
        File.Exists("Settings.TXT");
    }

    static void Main()
    {
        Console.WriteLine("ready");
        Console.ReadLine();
        Compute();
        Allocate();
        Contend();
        Throw();
        UseFiles();
        GC.Collect();
        Console.WriteLine("done");
        Console.ReadLine();
    }
}
