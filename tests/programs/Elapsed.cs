// Threads that spend their lives in known ways, and time themselves.
// Usage: Elapsed phases | flicker THREADS MILLISECONDS
using System;
using System.Collections.Concurrent;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

static class Elapsed {
    static readonly ConcurrentDictionary<string, long> ticks = new ConcurrentDictionary<string, long>();

    static void Time(string name, Action body)
    {
        long start = Stopwatch.GetTimestamp();
        body();
        long taken = Stopwatch.GetTimestamp() - start;
        ticks.AddOrUpdate(name, taken, (_, sum) => sum + taken);
    }

    // A thread's life is longer than its own timing of it, and shorter than its starter's.
    static Thread Start(string name, Action body)
    {
        var thread = new Thread(() => Time(name, body)) { Name = name };
        var starter = new Thread(() => Time("around " + name, () => {
            thread.Start();
            thread.Join();
        })) { Name = "starter" };
        starter.Start();
        return starter;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compute()
    {
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 400;) {}
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Doze() { Thread.Sleep(2300); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AwaitPermit() { new SemaphoreSlim(0).Wait(300); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AwaitTask() { Task.Delay(300).Wait(); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AwaitReader(ReaderWriterLockSlim held) { held.TryEnterReadLock(300); }

    static Thread[] Phases()
    {
        var held = new ReaderWriterLockSlim();
        held.EnterWriteLock();
        return new[] {
            Start("dozer", () => Time("Doze", Doze)),
            Start("worker", () => {
                Time("Compute", Compute);
                Time("AwaitPermit", AwaitPermit);
                Time("AwaitTask", AwaitTask);
                Time("AwaitReader", () => AwaitReader(held));
                GC.Collect();
            }),
        };
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Blink() { Thread.Sleep(1); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Nod() { Thread.Sleep(3); }

    // Far more waits than can each have a stack, in a fixed cycle.
    static Thread[] Flicker(int count, int milliseconds)
    {
        return Enumerable.Range(0, count).Select(i => Start("flicker" + i, () => {
            for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds;) {
                Time("Blink", Blink);
                Time("Nod", Nod);
            }
        })).ToArray();
    }

    static void Main(string[] args)
    {
        Time("warm-up", () => Time("warm-up", () => {}));
        var threads = args[0] == "phases" ? Phases() : Flicker(int.Parse(args[1]), int.Parse(args[2]));
        foreach (var thread in threads)
            thread.Join();
        foreach (var each in ticks)
            Console.WriteLine("{0}={1}", each.Key, (long)(each.Value * 1e6 / Stopwatch.Frequency));
    }
}
