// Compiles methods with every shape of name, in two domains, then waits.
// It loads Modifiers.dll, from the working folder, as bytes.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shapes.Of.Names
{
    public struct Pair<TFirst, TSecond>
    {
        public TFirst First;
        public override string ToString() { return "pair of " + First; }
    }

    public class Outer<T>
    {
        public class Inner<U>
        {
            public class Innermost
            {
                [MethodImpl(MethodImplOptions.NoInlining)]
                public static void Take<V>(T t, U[] u, ref V v, List<Pair<U, V>> list) { }
            }
        }
    }

    public class Remote : MarshalByRefObject
    {
        public int Work(string text) { return Program.Exercise() + text.Length; }
    }

    public static unsafe class Program
    {
        delegate int Comparer(IntPtr left, IntPtr right);

        [DllImport("libc")]
        static extern void qsort(int[] items, IntPtr count, IntPtr size, Comparer compare);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Primitives(bool a, char b, sbyte c, byte d, short e, ushort f, int g, uint h,
                               long i, ulong j, float k, double l, IntPtr m, UIntPtr n) { }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Composites(int[,,] a, string[][] b, void** c, out int? d, TypedReference e,
                               Environment.SpecialFolder f) { d = null; }

        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.Synchronized)]
        static void Größe名前() { }

        static readonly List<Delegate> alive = new List<Delegate>();

        static void Dynamic()
        {
            var method = new DynamicMethod("made at run time", typeof(int),
                                           new[] { typeof(List<string>) });
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldc_I4_1);
            il.Emit(OpCodes.Ret);
            var call = (Func<List<string>, int>)method.CreateDelegate(
                typeof(Func<List<string>, int>));
            call(null);
            alive.Add(call);
        }

        static void Emit()
        {
            TypeBuilder type = AppDomain.CurrentDomain
                .DefineDynamicAssembly(new AssemblyName("emitted"), AssemblyBuilderAccess.Run)
                .DefineDynamicModule("emitted").DefineType("Emitted.Type");
            type.DefineMethod("Run", MethodAttributes.Static | MethodAttributes.Public, null,
                              new[] { typeof(int) }).GetILGenerator().Emit(OpCodes.Ret);
            type.CreateType().GetMethod("Run").Invoke(null, new object[] { 1 });
        }

        public static int Exercise()
        {
            int number = 0;
            int? nothing;
            string text = "";
            Primitives(true, 'a', 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, IntPtr.Zero, UIntPtr.Zero);
            Composites(new int[1, 1, 1], null, null, out nothing, __makeref(number), 0);
            Größe名前();
            Outer<int>.Inner<long>.Innermost.Take(1, null, ref number, null);
            Outer<string>.Inner<object>.Innermost.Take("", null, ref text, null);
            Outer<Pair<string, byte>>.Inner<int[]>.Innermost.Take(
                new Pair<string, byte>(), null, ref number, null);
            qsort(new[] { 2, 1 }, (IntPtr)2, (IntPtr)4,
                  (left, right) => *(int*)left - *(int*)right);
            Dynamic();
            Emit();
            Assembly.Load(File.ReadAllBytes("Modifiers.dll")).GetType("Modifiers").GetMethod("Run")
                .Invoke(null, new object[] { 1, 2L });
            return Enumerable.Range(0, 9).Select(i => new { Key = i % 3, Text = i.ToString() })
                .GroupBy(item => item.Key).OrderBy(group => group.Key)
                .ToDictionary(group => group.Key, group => new Pair<int, string>().ToString())
                .Count;
        }

        [DllImport("libc")]
        static extern int fflush(IntPtr stream);

        static void Main()
        {
            Exercise();
            var remote = (Remote)AppDomain.CreateDomain("second").CreateInstanceAndUnwrap(
                typeof(Remote).Assembly.FullName, typeof(Remote).FullName);
            remote.Work("");
            // Mono never flushes the map of --jitmap.
            fflush(IntPtr.Zero);
            Console.WriteLine("ready");
            Console.ReadLine();
        }
    }
}
