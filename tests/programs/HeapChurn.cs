// Allocates flat out while it moves a fixed set of objects about, so that at any instant exactly
// Workers * Slots objects of class Kept are alive, each with one Tag. Some garbage lives long
// enough to be promoted, which keeps the concurrent collector busy.
// With the argument "domains" it also loads and unloads domains. It answers each line of input.
using System;
using System.Threading;

class Tag { }
class Kept { public Tag Tag = new Tag(); public object Luggage; }
class Junk { public object First, Second; }
class Guest { }

static class HeapChurn
{
    const int Workers = 3, Slots = 10000;
    static long rounds;
    static object guests;

    static void Churn(Kept[] kept, int seed)
    {
        var random = new Random(seed);
        for (;;) {
            // For a moment only the stack or a register holds this one.
            int a = random.Next(Slots), b = random.Next(Slots);
            Kept moving = kept[a];
            kept[a] = null;
            object luggage = new Junk { First = new byte[random.Next(1000)], Second = new Junk() };
            if (a != b)
                kept[a] = kept[b];
            kept[b] = moving;
            moving.Luggage = a % 500 == 0 ? new object[2000] : luggage;
            Interlocked.Increment(ref rounds);
        }
    }

    static void Visit() => guests = Array.ConvertAll(new int[100], _ => new Guest());

    static void CycleDomains()
    {
        for (;;) {
            var domain = AppDomain.CreateDomain("visitor");
            domain.DoCallBack(Visit);
            Thread.Sleep(20);
            AppDomain.Unload(domain);
        }
    }

    static void Main(string[] arguments)
    {
        for (int i = 0; i < Workers; i++) {
            var kept = Array.ConvertAll(new int[Slots], _ => new Kept());
            int seed = i;
            new Thread(() => Churn(kept, seed)) { IsBackground = true }.Start();
        }
        if (Array.IndexOf(arguments, "domains") >= 0)
            new Thread(CycleDomains) { IsBackground = true }.Start();
        Console.WriteLine("ready");
        while (Console.ReadLine() != null) {
            // A collection needs every thread, so it ends only if none is stuck.
            GC.Collect(0);
            Console.WriteLine($"rounds={Interlocked.Read(ref rounds)}");
            Console.WriteLine($"majors={GC.CollectionCount(1)}");
        }
    }
}
