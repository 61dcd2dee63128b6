// Loads plugins from byte arrays, and patches one of its own methods to jump to a DynamicMethod.
using System;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

class PluginHost
{
    static double sink;
    static DynamicMethod patch;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Physics()
    {
        for (int i = 1; i < 100000; i++)
            sink += 1.0 / i;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Tick()
    {
        Physics();
        Physics();
        Physics();
    }

    static void PatchTick()
    {
        const BindingFlags Private = BindingFlags.NonPublic | BindingFlags.Static | BindingFlags.Instance;
        patch = new DynamicMethod("Tick_Patch1", null, null, typeof(PluginHost), true);
        var il = patch.GetILGenerator();
        il.Emit(OpCodes.Call, typeof(PluginHost).GetMethod("Physics", Private));
        il.Emit(OpCodes.Ret);
        patch.CreateDelegate(typeof(Action));
        var handle = (RuntimeMethodHandle)typeof(DynamicMethod).GetField("mhandle", Private).GetValue(patch);
        // mov $target, %rax; jmp *%rax
        var jump = new byte[] { 0x48, 0xb8 }.Concat(BitConverter.GetBytes((long)handle.GetFunctionPointer()))
                                            .Concat(new byte[] { 0xff, 0xe0 }).ToArray();
        Marshal.Copy(jump, 0, typeof(PluginHost).GetMethod("Tick", Private).MethodHandle.GetFunctionPointer(), jump.Length);
    }

    static Action<int> Load(string path)
    {
        var assembly = Assembly.Load(File.ReadAllBytes(path));
        File.Delete(path);
        return (Action<int>)Delegate.CreateDelegate(typeof(Action<int>), assembly.GetType("Plugin").GetMethod("Run"));
    }

    static void Main(string[] arguments)
    {
        Action<int> heavy = Load(arguments[0]), light = Load(arguments[1]);
        PatchTick();
        Console.WriteLine("ready");
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < 100;) {
            Tick();
            heavy(300000);
            light(100000);
        }
    }
}
