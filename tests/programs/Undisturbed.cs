// Throws, collects, contends and calls back through native code, and prints all that it sees.
using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Undisturbed
{
    delegate int Comparer(ref int a, ref int b);

    [DllImport("libc")]
    static extern void qsort(int[] items, IntPtr count, IntPtr size, Comparer compare);

    static readonly object gate = new object();
    static long total;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Fail(int depth, int[] none)
    {
        try {
            return depth == 0 ? none.Length : Fail(depth - 1, none) + 1;
        } finally {
            lock (gate)
                total += new byte[depth * 100].Length;
        }
    }

    static string Round(int round)
    {
        string seen = "";
        var items = Enumerable.Range(0, 20).Select(i => (i * 7 + round) % 20).ToArray();
        qsort(items, (IntPtr)items.Length, (IntPtr)4, (ref int a, ref int b) => {
            try {
                Fail(a % 5, null);
            } catch (NullReferenceException e) when (e.Message != null) {
                seen = e.StackTrace + new StackTrace();
            }
            return a - b;
        });
        if (round % 10 == 0)
            GC.Collect();
        return string.Join(",", items) + seen;
    }

    static int Main()
    {
        Console.WriteLine(Console.In.ReadToEnd());
        var results = new string[3];
        var threads = Enumerable.Range(0, results.Length).Select(t => new Thread(() => {
            for (int round = 0; round < 40; round++)
                results[t] += Round(round);
        })).ToList();
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
        Console.WriteLine(string.Concat(results) + total);
        foreach (var line in File.ReadLines("/proc/self/status").Where(l => l.StartsWith("SigIgn")))
            Console.Error.WriteLine(line);
        return 42;
    }
}
