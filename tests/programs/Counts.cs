// Collects and throws as often as it is told to, and says what the runtime counted.
using System;
using System.Runtime.CompilerServices;

class Expected : Exception { }

class Counts
{
    static object sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ThrowOften() { throw new Expected(); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ThrowRarely() { throw new Expected(); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Dereference(string text) { return text.Length; }

    static void Main(string[] arguments)
    {
        int throws = int.Parse(arguments[0]);
        Console.WriteLine("ready");
        Console.ReadLine();
        int minor = GC.CollectionCount(0), major = GC.CollectionCount(GC.MaxGeneration);

        for (int i = 0; i < throws; i++) {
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
