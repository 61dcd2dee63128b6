// Compiles, collects, throws, contends, unloads domains and uses files without end, each on threads
// of its own, and checks every result. A wrong one ends the program. For each line of input it
// waits until every activity has done another round, and prints the number of rounds so far.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

public class Soak
{
    class Node
    {
        public Node Next;
        public byte[] Payload;
    }

    static readonly object gate = new object();
    static readonly Queue<Node> survivors = new Queue<Node>();
    static long debit, credit;
    static volatile bool ending;

    static void Check(bool right, string what)
    {
        if (!right)
            throw new InvalidProgramException("wrong result: " + what);
    }

    static void Compile(int round)
    {
        var method = new DynamicMethod("Scale", typeof(long), new[] { typeof(long) }, typeof(Soak));
        var il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Ldc_I8, (long)round);
        il.Emit(OpCodes.Mul);
        il.Emit(OpCodes.Ret);
        var scale = (Func<long, long>)method.CreateDelegate(typeof(Func<long, long>));
        Check(scale(7) == 7L * round, "compiled code");
    }

    static void Collect(int round)
    {
        Node list = null;
        for (int i = 0; i < 500; i++) {
            list = new Node { Next = list, Payload = new byte[i == 0 ? 20000 : i] };
            list.Payload[list.Payload.Length - 1] = (byte)i;
        }
        survivors.Enqueue(list);
        if (round % 20 == 0)
            GC.Collect(round % 100 == 0 ? GC.MaxGeneration : 0);
        if (survivors.Count < 30)
            return;
        int expected = 500;
        for (var node = survivors.Dequeue(); node != null; node = node.Next)
            Check(node.Payload[node.Payload.Length - 1] == (byte)--expected, "an old object");
        Check(expected == 0, "an old list");
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Fail(int depth, int[] items, ref int unwound)
    {
        try {
            return depth == 0 ? items[1] : Fail(depth - 1, items, ref unwound) + 1;
        } finally {
            unwound++;
        }
    }

    // A null reference arrives as a signal, and a bad index as an ordinary throw.
    static void Throw(int round)
    {
        int depth = round % 30, unwound = 0;
        bool isNull = round % 2 == 0, caught = false;
        try {
            Fail(depth, isNull ? null : new int[1], ref unwound);
        } catch (SystemException e) {
            caught = isNull ? e is NullReferenceException : e is IndexOutOfRangeException;
        }
        Check(caught && unwound == depth + 1, "an exception");
    }

    static void Contend(int round)
    {
        lock (gate) {
            Check(debit++ == credit, "mutual exclusion");
            Thread.Sleep(3);
            credit++;
        }
    }

    static void Sum()
    {
        int sum = 0;
        for (int i = 1; i <= 100; i++)
            sum += i;
        AppDomain.CurrentDomain.SetData("sum", sum);
    }

    // No remote object: its lease would start a timer's thread in the domain. Under Boehm, Mono can
    // deadlock by itself if it aborts that thread during a collection.
    static void Unload(int round)
    {
        var domain = AppDomain.CreateDomain("Round" + round);
        domain.DoCallBack(Sum);
        Check((int)domain.GetData("sum") == 5050, "a call into a domain");
        AppDomain.Unload(domain);
        Thread.Sleep(100);
    }

    static void UseFile(int round)
    {
        var writer = new Thread(() => File.WriteAllText("round.txt", round.ToString()));
        writer.Start();
        writer.Join();
        Check(File.ReadAllText("round.txt") == round.ToString(), "a file");
        Thread.Sleep(10);
    }

    static void Main()
    {
        Action<int>[] activities = { Compile, Collect, Throw, Contend, Contend, Unload, UseFile };
        var rounds = new int[activities.Length];
        // Mono can crash by itself if the console is first used while other threads start.
        Console.WriteLine("starting");
        // Not background threads: Mono aborts those at exit, even halfway through a locked update.
        foreach (int i in Enumerable.Range(0, activities.Length)) {
            new Thread(() => {
                for (; !ending; Thread.Sleep(2)) {
                    activities[i](rounds[i]);
                    Interlocked.Increment(ref rounds[i]);
                }
            }) { Name = activities[i].Method.Name }.Start();
        }
        Console.WriteLine("ready");
        while (Console.ReadLine() != null) {
            var before = (int[])rounds.Clone();
            for (int i = 0; i < rounds.Length; i++)
                while (Volatile.Read(ref rounds[i]) == before[i])
                    Thread.Sleep(1);
            Console.WriteLine(rounds.Sum(count => (long)count));
        }
        ending = true;
    }
}
