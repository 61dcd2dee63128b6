// Keeps the JIT table changing: compiles and frees dynamic methods for the given milliseconds.
// Then it frees the rest. Each step waits for a line of input.
using System;
using System.Collections.Generic;
using System.Reflection.Emit;

static class TableChurn
{
    class Finalizable
    {
        ~Finalizable() { }
    }

    // The finalizer thread frees dynamic methods, but wakes only if it has an object to finalize.
    static void Collect()
    {
        for (int i = 0; i < 10; i++)
            new Finalizable();
        GC.Collect();
        GC.WaitForPendingFinalizers();
    }

    static void Main(string[] arguments)
    {
        Console.WriteLine("ready");
        Console.ReadLine();
        var kept = new List<Delegate>();
        int end = Environment.TickCount + int.Parse(arguments[0]);
        for (int i = 0; i < 100 || Environment.TickCount < end; i++) {
            var method = new DynamicMethod("churn" + i, typeof(int), null, typeof(TableChurn));
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldc_I4, i);
            il.Emit(OpCodes.Ret);
            var call = (Func<int>)method.CreateDelegate(typeof(Func<int>));
            call();
            if (i < 100)
                kept.Add(call);
            if (i % 200 == 0)
                Collect();
        }
        Console.WriteLine("churned");
        Console.ReadLine();
        kept.Clear();
        // A dynamic method's code goes some time after the collection that finds it dead.
        for (int i = 0; i < 5; i++) {
            Collect();
            System.Threading.Thread.Sleep(20);
        }
        Console.WriteLine("freed");
        Console.ReadLine();
    }
}
