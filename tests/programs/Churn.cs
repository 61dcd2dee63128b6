// Makes and frees dynamic methods and AppDomains, so that addresses are reused. Code called StepN
// only ever calls LeafN, so a stack shows whether its name is right.
using System;
using System.Diagnostics;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;

public class Churn
{
    const int Kinds = 4;
    const int FewestRounds = 30; // however little time a busy machine gives it
    static double sink;

    static void Spin()
    {
        for (int i = 1; i < 300000; i++)
            sink += 1.0 / i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)] public static void Leaf0() { Spin(); }
    [MethodImpl(MethodImplOptions.NoInlining)] public static void Leaf1() { Spin(); }
    [MethodImpl(MethodImplOptions.NoInlining)] public static void Leaf2() { Spin(); }
    [MethodImpl(MethodImplOptions.NoInlining)] public static void Leaf3() { Spin(); }

    static void CallLeaf(ILGenerator il, int kind, int times)
    {
        for (int i = 0; i < times; i++)
            il.Emit(OpCodes.Call, typeof(Churn).GetMethod("Leaf" + kind));
        il.Emit(OpCodes.Ret);
    }

    static void RunDynamic(int kind)
    {
        var method = new DynamicMethod("Step" + kind, null, null, typeof(Churn));
        CallLeaf(method.GetILGenerator(), kind, 1);
        ((Action)method.CreateDelegate(typeof(Action)))();
    }

    static void WritePlugin(int kind)
    {
        var name = new AssemblyName("Plugin" + kind);
        var assembly = AppDomain.CurrentDomain.DefineDynamicAssembly(name, AssemblyBuilderAccess.Save);
        var type = assembly.DefineDynamicModule(name + ".dll").DefineType("Plugin");
        var step = type.DefineMethod("Step" + kind, MethodAttributes.Public | MethodAttributes.Static);
        CallLeaf(step.GetILGenerator(), kind, 2 * (kind + 1));
        type.CreateType();
        assembly.Save(name + ".dll");
    }

    static void RunPlugin()
    {
        var kind = AppDomain.CurrentDomain.FriendlyName;
        var assembly = Assembly.Load(File.ReadAllBytes("Plugin" + kind + ".dll"));
        assembly.GetType("Plugin").GetMethod("Step" + kind).Invoke(null, null);
    }

    static void Main(string[] arguments)
    {
        var random = new Random(1);
        for (int kind = 0; kind < Kinds; kind++)
            WritePlugin(kind);
        Console.WriteLine("ready");
        var clock = Stopwatch.StartNew();
        int seconds = int.Parse(arguments[0]);
        for (int round = 0; round < FewestRounds || clock.Elapsed.TotalSeconds < seconds; round++) {
            for (int i = 0; i < 10; i++)
                RunDynamic(random.Next(Kinds));
            GC.Collect();
            GC.WaitForPendingFinalizers();
            var domain = AppDomain.CreateDomain(random.Next(Kinds).ToString());
            domain.DoCallBack(RunPlugin);
            AppDomain.Unload(domain);
        }
    }
}
