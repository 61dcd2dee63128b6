// Allocates in a pattern made from a seed, and prints the bytes of each class and method.
// Usage: Allocations.exe PATTERN SEED MILLISECONDS [wait]
// With `wait`, it prints "ready" and reads a line before it starts, and another before it ends.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

#pragma warning disable 649 // the fields only give the objects their sizes
class Pair { public object first; public long second; }
class Twin { public object first; public long second; }
class Word { public long value; }
class Wide { public long a, b, c, d, e, f, g, h, i, j, k, l, m, n; }

// One kind of object from one method, with how many have been made.
class Step
{
    public int method, kind, length, pause;
    public long made;

    public static readonly string[] Classes = {
        "Pair", "Twin", "Word", "Wide", "System.Byte[]", "System.Int64[]", "System.Object[]"};
    static readonly int[] Headers = {32, 32, 24, 128, 32, 32, 32};
    static readonly int[] Elements = {0, 0, 0, 0, 1, 8, 8};

    public long Bytes => made * ((Headers[kind] + (long)Elements[kind] * length + 7) & ~7);

    public void Resize(int bytes) => length = bytes / Math.Max(1, Elements[kind]);
}

static class Sites
{
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static object Make(int kind, int length) =>
        kind < 2 ? (kind == 0 ? new Pair() : (object)new Twin()) :
        kind < 4 ? (kind == 2 ? new Word() : (object)new Wide()) :
        kind == 4 ? new byte[length] : kind == 5 ? new long[length] : (object)new object[length];

    [MethodImpl(MethodImplOptions.NoInlining)] static object Site0(int k, int n) => Make(k, n);
    [MethodImpl(MethodImplOptions.NoInlining)] static object Site1(int k, int n) => Make(k, n);
    [MethodImpl(MethodImplOptions.NoInlining)] static object Site2(int k, int n) => Make(k, n);
    [MethodImpl(MethodImplOptions.NoInlining)] static object Site3(int k, int n) => Make(k, n);
    [MethodImpl(MethodImplOptions.NoInlining)] static object Site4(int k, int n) => Make(k, n);

    public static readonly Func<int, int, object>[] All = {Site0, Site1, Site2, Site3, Site4};
}

class Allocations
{
    const int FirstArray = 4;
    static readonly List<Step> everyStep = new List<Step>();
    static Random random;

    static Step[] Steps(int count, int firstKind, int smallest, int largest, int pause = 0)
    {
        var steps = new Step[count];
        for (int i = 0; i < count; i++) {
            steps[i] = new Step {method = random.Next(Sites.All.Length), pause = pause,
                                 kind = random.Next(firstKind, Step.Classes.Length)};
            steps[i].Resize((int)(smallest * Math.Pow(1.0 * largest / smallest, random.NextDouble())));
        }
        everyStep.AddRange(steps);
        return steps;
    }

    static Step[] Small(int pause = 0) => Steps(random.Next(3, 12), 0, 8, 200, pause);

    static Step[] Repeat(Step[] steps, int times) =>
        steps.SelectMany(step => Enumerable.Repeat(step, times)).ToArray();

    // Takes the steps in turn or, with a seed, at random; at least 256 of them.
    static void Run(Step[] steps, double milliseconds, uint seed = 0)
    {
        long end = Stopwatch.GetTimestamp() + (long)(milliseconds * Stopwatch.Frequency / 1000);
        int batch = steps.Length * (1 + 256 / steps.Length);
        do {
            for (int i = 0, next = 0; i < batch; i++) {
                if (seed != 0) {
                    seed ^= seed << 13; seed ^= seed >> 17; seed ^= seed << 5;
                    next = (int)((ulong)seed * (uint)steps.Length >> 32);
                } else if (++next == steps.Length) {
                    next = 0;
                }
                Step step = steps[next];
                GC.KeepAlive(Sites.All[step.method](step.kind, step.length));
                step.made++;
                for (int spin = step.pause; spin > 0; spin--)
                    Volatile.Read(ref step.pause);
            }
        } while (Stopwatch.GetTimestamp() < end);
    }

    static uint Seed() => (uint)random.Next(1, int.MaxValue);

    static Step[] OneClass(Step[] steps)
    {
        foreach (Step step in steps)
            step.kind = steps[0].kind % FirstArray;
        return steps;
    }

    static void Threads(double milliseconds)
    {
        var threads = Enumerable.Range(0, 4).Select(i => {
            Step[] steps = Small(i * i * 10);
            uint seed = i % 2 == 0 ? Seed() : 0;
            return new Thread(() => Run(steps, milliseconds, seed));
        }).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }

    // Without LINQ, which would allocate.
    static long BytesOf(Step[] steps)
    {
        long bytes = 0;
        foreach (Step step in steps)
            bytes += step.Bytes;
        return bytes;
    }

    static void RunForBytes(Step[] steps, long bytes, uint seed)
    {
        for (long end = BytesOf(steps) + bytes; BytesOf(steps) < end; seed = seed * 1664525 + 1)
            Run(steps, 0, seed | 1);
    }

    static void ShortThreads(double milliseconds, Action<Step[], uint> work)
    {
        Step[] steps = Small();
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds;) {
            uint seed = Seed();
            var thread = new Thread(() => work(steps, seed));
            thread.Start();
            thread.Join();
        }
    }

    static void Phases(double milliseconds)
    {
        for (int phase = 0; phase < 4; phase++)
            Run(Small(random.Next(3) * 20), milliseconds / 4, phase % 2 == 0 ? Seed() : 0);
    }

    // Two plugins in a game loop: one allocates, and the other mostly starts collections.
    static void Plugins(double milliseconds)
    {
        Step[] busy = Steps(1, 0, 8, 200), idle = Steps(1, 0, 8, 200, 5000);
        busy[0].method = 0;
        idle[0].method = 1;
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds;) {
            for (int i = 0; i < 40; i++)
                Run(busy, 0);
            Run(idle, 0);
            GC.Collect(0);
        }
    }

    // Two methods take turns of about a millisecond, and one allocates ten times as fast.
    static void Paces(double milliseconds)
    {
        Step[] fast = Steps(1, 0, 8, 200), slow = Steps(1, 0, 8, 200, 700);
        fast[0].method = 0;
        slow[0].method = 1;
        Run(Repeat(fast, 20000).Concat(Repeat(slow, 4000)).ToArray(), milliseconds);
    }

    static void OneHuge(double milliseconds)
    {
        Run(Small(), milliseconds / 2, Seed());
        Step huge = Steps(1, FirstArray, 200 << 20, 300 << 20)[0];
        GC.KeepAlive(Sites.All[huge.method](huge.kind, huge.length));
        huge.made++;
        Run(Small(100), milliseconds / 2, Seed());
    }

    static readonly Dictionary<string, Action<double>> Patterns = new Dictionary<string, Action<double>> {
        {"random", time => Run(Small(), time, Seed())},
        {"slow", time => Run(Small(3000), time, Seed())},
        {"cyclic", time => Run(Small(), time)},
        {"one-class-cycle", time => Run(OneClass(Steps(10, 0, 8, 200)), time)},
        {"long-cycle", time => Run(Steps(random.Next(100, 500), 0, 8, 200), time)},
        {"blocks", time => Run(Repeat(OneClass(Small().Concat(Small(30)).ToArray()), 1000), time)},
        {"paces", Paces},
        {"mixed", time => Run(Small().Concat(Steps(8, FirstArray, 64, 7900)).ToArray(), time, Seed())},
        {"mixed-cycle", time => Run(Small().Concat(Steps(4, FirstArray, 64, 7900)).ToArray(), time)},
        {"large", time => Run(Repeat(Small(), 40).Concat(Steps(5, FirstArray, 8000, 200000)).ToArray(),
                              time, Seed())},
        {"few-large", time => Run(Repeat(Small(400), 400).Concat(Steps(3, FirstArray, 10000, 90000)).ToArray(),
                                  time, Seed())},
        {"fixed", time => Run(Repeat(Steps(100, 0, 8, 200), 500), 0)}, // whatever the time
        {"huge", OneHuge},
        {"threads", Threads},
        {"short-threads", time => ShortThreads(time, (steps, seed) => Run(steps, 1, seed))},
        {"small-jobs", time => ShortThreads(time, (steps, seed) => RunForBytes(steps, 400000, seed))},
        {"phased", Phases},
        {"plugins", Plugins},
    };

    static void Main(string[] arguments)
    {
        random = new Random(int.Parse(arguments[1]));
        bool wait = arguments.Length > 3;
        if (wait) {
            Console.WriteLine("ready");
            Console.ReadLine();
        }
        Patterns[arguments[0]](double.Parse(arguments[2]));
        foreach (var steps in everyStep.GroupBy(step => step.kind)) {
            Console.WriteLine($"class {Step.Classes[steps.Key]}={steps.Sum(step => step.Bytes)}");
            Console.WriteLine($"objects {Step.Classes[steps.Key]}={steps.Sum(step => step.made)}");
        }
        foreach (var steps in everyStep.GroupBy(step => step.method))
            Console.WriteLine($"method Sites:Site{steps.Key}={steps.Sum(step => step.Bytes)}");
        Console.WriteLine($"total={everyStep.Sum(step => step.Bytes)}");
        if (wait)
            Console.ReadLine();
    }
}
