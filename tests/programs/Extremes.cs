// Fixed amounts of the kinds of work that are hardest on a profiler. Usage: KIND...
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Extremes
{
    static readonly object gate = new object();
    internal static object kept;
    static double sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin(int turns)
    {
        double sum = 0;
        for (int i = 1; i < turns; i++)
            sum += 1.0 / i;
        sink = sum;
    }

    static void OnThreads(int count, Action work)
    {
        var threads = Enumerable.Range(0, count).Select(_ => new Thread(() => work())).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Descend(int depth)
    {
        if (depth > 0)
            Descend(depth - 1);
        else
            Spin(600000000);
        sink++;
    }

    // With the runtime's own frames below Main, these come to about 30 and 1,500.
    static void Shallow() { Descend(12); }
    static void Deep() { Descend(1482); }

    static void Allocate()
    {
        for (int i = 0; i < 100000000; i++)
            kept = new byte[224];
    }

    // For Boehm, which is slower, and collects without a break unless the heap is of some size.
    static void Litter()
    {
        var hoard = new byte[32 << 20];
        for (int i = 0; i < 30000000; i++) {
            kept = new byte[40];
            kept = new Version();
        }
        GC.KeepAlive(hoard);
    }

    static void Throw()
    {
        for (int i = 0; i < 200000; i++) {
            try {
                Spin(2500);
                throw new InvalidOperationException();
            } catch (InvalidOperationException) {
            }
        }
    }

    static void Convoy()
    {
        OnThreads(8, () => {
            for (int i = 0; i < 100000; i++) {
                lock (gate)
                    Spin(400);
                Spin(100);
            }
        });
    }

    static void Threads()
    {
        var together = new Barrier(1000);
        OnThreads(together.ParticipantCount, () => {
            together.SignalAndWait();
            for (int i = 0; i < 20; i++) {
                Spin(40000);
                Thread.Sleep(1);
            }
        });
    }

    static void Compile()
    {
        var module = AppDomain.CurrentDomain.DefineDynamicAssembly(new AssemblyName("Many"), AssemblyBuilderAccess.Run)
                                            .DefineDynamicModule("Many");
        for (int t = 0; t < 1000; t++) {
            var type = module.DefineType("Type" + t);
            for (int m = 0; m < 100; m++) {
                var il = type.DefineMethod("Method" + m, MethodAttributes.Public | MethodAttributes.Static)
                             .GetILGenerator();
                il.Emit(OpCodes.Ldc_I4, m);
                il.Emit(OpCodes.Call, typeof(Math).GetMethod("Sign", new[] { typeof(int) }));
                il.Emit(OpCodes.Pop);
                il.Emit(OpCodes.Ret);
            }
            foreach (var method in type.CreateType().GetMethods(BindingFlags.Public | BindingFlags.Static))
                method.Invoke(null, null);
        }
    }

    static void Churn()
    {
        for (int i = 0; i < 15000; i++)
            OnThreads(1, () => {});
    }

    static void Discard()
    {
        for (int i = 0; i < 200000; i++) {
            var method = new DynamicMethod("Brief", null, null);
            method.GetILGenerator().Emit(OpCodes.Ret);
            ((Action)method.CreateDelegate(typeof(Action)))();
        }
    }

    static void Collect()
    {
        for (int i = 0; i < 40000; i++)
            GC.Collect();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Wander(Random random, int depth)
    {
        if (depth == 0) {
            lock (gate)
                Spin(20000);
            kept = new int[random.Next(5000)];
            throw new TimeoutException();
        }
        if (random.Next(2) == 0)
            Wander(random, depth - 1);
        else
            new List<int> { depth - 1 }.ForEach(next => Wander(random, next));
        sink++;
    }

    // Never ends, and never repeats itself: new stacks, threads and dynamic methods all the time.
    static void Endless()
    {
        Console.WriteLine("ready");
        for (int round = 0;; round++) {
            var method = new DynamicMethod("Round" + round, null, null);
            method.GetILGenerator().Emit(OpCodes.Ret);
            method.Invoke(null, null);
            int seed = 2 * round;
            OnThreads(2, () => {
                var random = new Random(Interlocked.Increment(ref seed));
                for (int i = 0; i < 5; i++) {
                    try {
                        Wander(random, 30);
                    } catch (TimeoutException) {
                    }
                }
            });
            Thread.Sleep(50);
        }
    }

    static void Crowd() { OnThreads(1000, () => Thread.Sleep(Timeout.Infinite)); }

    [DllImport("libc")]
    static extern void _exit(int status);

    // Debian's Boehm idles for two seconds as it shuts down, which would hide a slowdown.
    static void Quit() { _exit(0); }

    static void Pause()
    {
        Console.WriteLine("ready");
        Console.ReadLine();
    }

    static void Main(string[] arguments)
    {
        const BindingFlags Kind = BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.IgnoreCase;
        foreach (var name in arguments)
            typeof(Extremes).GetMethod(name, Kind).Invoke(null, null);
    }
}
