// Raises each profiler event that has probe sites, a few times.
using System;
using System.Reflection.Emit;
using System.Threading;

class EveryEvent
{
    static void Contend()
    {
        var gate = new object();
        var waiter = new Thread(() => {
            Monitor.TryEnter(gate, 1);
            lock (gate) {}
        }) {Name = "waiter"};
        lock (gate) {
            waiter.Start();
            Thread.Sleep(1000);
        }
        waiter.Join();
    }

    static void CompileInvalidMethod()
    {
        var method = new DynamicMethod("Invalid", null, null);
        method.GetILGenerator().Emit(OpCodes.Pop);
        try {
            method.CreateDelegate(typeof(Action)).DynamicInvoke();
        } catch (Exception) {
        }
    }

    static void Main()
    {
        Contend();
        var thread = new Thread(CompileInvalidMethod);
        thread.Start();
        thread.Join();
        AppDomain.Unload(AppDomain.CreateDomain("brief"));
        for (int generation = 0; generation < 3; generation++) {
            GC.Collect(Math.Min(generation, GC.MaxGeneration));
            GC.WaitForPendingFinalizers();
        }
    }
}
