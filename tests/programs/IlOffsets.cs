// Prints "ADDRESS IL_OFFSET" for each frame of its own stack traces, in two domains, then waits.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Reflection;
using System.Runtime.CompilerServices;

public class IlOffsets : MarshalByRefObject
{
    static readonly FieldInfo methodAddress =
        typeof(StackFrame).GetField("methodAddress", BindingFlags.NonPublic | BindingFlags.Instance);

    static void Print(Exception exception)
    {
        foreach (StackFrame frame in new StackTrace(exception).GetFrames())
            Console.WriteLine("{0:x} {1}",
                              (long)methodAddress.GetValue(frame) + frame.GetNativeOffset(),
                              frame.GetILOffset());
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Branches<T>(int way, T value)
    {
        switch (way % 4) {
        case 0: throw new ArgumentException("first");
        case 1: return Branches(way - 1, value) + 1;
        case 2: return Branches(way - 1, value.ToString()) * 2;
        default:
            foreach (int step in Steps(way))
                way += step;
            return way;
        }
    }

    static IEnumerable<int> Steps(int way)
    {
        yield return 1;
        try {
            yield return Branches(way - 1, 1.5);
        } finally {
            GC.KeepAlive(way);
        }
    }

    public void Run()
    {
        for (int way = 0; way < 4; way++) {
            try {
                Branches(way, way);
            } catch (ArgumentException exception) {
                Print(exception);
            }
        }
    }

    static void Main()
    {
        new IlOffsets().Run();
        ((IlOffsets)AppDomain.CreateDomain("second").CreateInstanceAndUnwrap(
            typeof(IlOffsets).Assembly.FullName, "IlOffsets")).Run();
        Console.WriteLine("ready");
        Console.ReadLine();
    }
}
