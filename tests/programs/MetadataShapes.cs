// Methods with every kind of signature and line table. When run, it prints the frames of its own
// stack traces as "TOKEN IL_OFFSET<tab>FILE:LINE".
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading.Tasks;

namespace Shapes.Inner
{
    public interface IShape<T> { T Area(T scale); }

    public abstract class Outer<K> : IShape<int>
    {
        public volatile int Größe;
        public class Nested<V>
        {
            public static U Map<U, W>(K key, V[] values, ref Dictionary<K, List<W>> index)
                => default(U);
        }
        public abstract void Abstract();
        int IShape<int>.Area(int scale) { return scale * Größe; }
        public unsafe void Pointers(void* a, int** b, byte*[] c, out IntPtr d, UIntPtr e)
            => d = IntPtr.Zero;
        public void Arrays(int[,] a, string[][,,] b, K[] c) { a[0, 1] = a[1, 0]; }
        public void Keywords(bool a, char b, sbyte c, short d, ushort e, uint f, long g, ulong h,
                             float i, double j, decimal k, object l, int? m, TypedReference n) { }
    }
}

static class MetadataShapes
{
    static void Trace()
    {
        foreach (StackFrame frame in new StackTrace(true).GetFrames())
            if (frame.GetMethod()?.Module == typeof(MetadataShapes).Module)
                Console.WriteLine("{0} {1}\t{2}:{3}", frame.GetMethod().MetadataToken,
                                  frame.GetILOffset(), frame.GetFileName(),
                                  frame.GetFileLineNumber());
    }

    static void Variadic(int first, __arglist) { }

    static IEnumerable<int> Iterate()
    {
        for (int i = 0; i < 2; Trace(), i++)
            yield return i;
    }

    static async Task Await()
    {
        await Task.Yield();
        Trace();
    }

    static void Hidden()
    {
        Trace();
#line hidden
        Trace();
#line default
        Trace();
    }

    static void Main()
    {
        foreach (int item in Iterate().Where(i => { Trace(); return i > 0; }))
            lock (typeof(MetadataShapes))
                Trace();
        Await().Wait();
        Hidden();
        Generated();
        Variadic(1, __arglist("two", 3.0));
        var index = new Dictionary<int, List<byte[]>>();
        Shapes.Inner.Outer<int>.Nested<string>.Map<long, byte[]>(1, null, ref index);
    }

    static void Generated()
    {
#line 70000 "Template.tt"
        Trace();
#line 5 "Template.tt"
        Trace();
    }
}
