// Keeps the JIT table changing: compiles and frees dynamic methods for the given milliseconds.
using System;
using System.Reflection.Emit;

static class TableChurn
{
    static void Main(string[] arguments)
    {
        Console.WriteLine("ready");
        Console.ReadLine();
        int end = Environment.TickCount + int.Parse(arguments[0]);
        for (int i = 0; Environment.TickCount < end; i++) {
            var method = new DynamicMethod("churn" + i, typeof(int), null);
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldc_I4, i);
            il.Emit(OpCodes.Ret);
            ((Func<int>)method.CreateDelegate(typeof(Func<int>)))();
            if (i % 200 == 0)
                GC.Collect();
        }
    }
}
