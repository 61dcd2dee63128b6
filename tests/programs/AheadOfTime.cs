// Runs one of each kind of code that the AOT compiler emits. It needs only mscorlib, so that
// it can run under --full-aot. `AheadOfTime.exe MILLISECONDS` keeps each loop busy for that long.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Early
{
    interface IShape
    {
        long Area(int scale);
        T Pick<T>(T first, T second);
    }

    struct Square : IShape
    {
        public int Side;
        public long Area(int scale) { return Program.Burn(Side * scale); }
        public T Pick<T>(T first, T second) { return Program.Burn(Side) > 0 ? first : second; }
    }

    // Does next to nothing, so that the time goes to the stubs on the way there.
    struct Dot : IShape
    {
        public long Area(int scale) { return scale; }
        public T Pick<T>(T first, T second) { return first; }
    }

    enum Colour : byte { Red, Green }

    [StructLayout(LayoutKind.Sequential)]
    struct Labelled
    {
        public string Label;
        public int Number;
    }

    class Box<T>
    {
        public T Value;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public long Work(T value, List<T[]> others) { Value = value; return Program.Burn(200); }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public long Mix<U>(ref U other, KeyValuePair<T, U> pair, U[,] grid)
        {
            try {
                return Program.Burn(grid.Length * 50) + new List<U> { other }.Count;
            } catch (InvalidOperationException) {
                return 0;
            }
        }

        public class Lid
        {
            [MethodImpl(MethodImplOptions.NoInlining)]
            public long Lift(T value) { return Program.Burn(100); }
        }
    }

    class Remote : MarshalByRefObject
    {
        public int Field = 1;
        public long Call(string text, int[] numbers) { return Program.Burn(Field); }
    }

    // The AOT compiler knows this attribute by its name alone.
    class MonoPInvokeCallbackAttribute : Attribute
    {
        public MonoPInvokeCallbackAttribute(Type type) { }
    }

    static class Program
    {
        delegate int Comparer(IntPtr left, IntPtr right);
        delegate long Step(Square square, Colour colour, ref string note);

        [DllImport("libc.so.6")]
        static extern void qsort(int[] items, IntPtr count, IntPtr size, Comparer comparer);

        static long sink;
        static int milliseconds;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static long Burn(int rounds)
        {
            long sum = 1;
            for (int i = 0; i < rounds * 20; i++)
                sum = sum * 31 + i;
            return sum & 0xffff;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Guarded(int n)
        {
            try {
                try {
                    if (n % 2 == 0)
                        return Burn(200);
                    throw new ArgumentException();
                } catch (ArgumentException) when (n % 3 == 0) {
                    return 1;
                } catch (ArgumentException) {
                    return 2;
                }
            } finally {
                sink++;
            }
        }

        [MonoPInvokeCallback(typeof(Comparer))]
        static int Compare(IntPtr left, IntPtr right)
        {
            sink += Burn(100);
            return Marshal.ReadInt32(left) - Marshal.ReadInt32(right);
        }

        [MethodImpl(MethodImplOptions.Synchronized | MethodImplOptions.NoInlining)]
        static long Locked(string reason) { return Burn(200); }

        static long Walk(Square square, Colour colour, ref string note) { return Burn(100); }

        public static long Reflected(int rounds, string text) { return Burn(rounds); }

        static void Generics(int round)
        {
            string text = "";
            sink += new Box<string>().Work(text, null) + new Box<int>().Work(round, null);
            sink += new Box<Square>().Work(new Square(), null);
            sink += new Box<Colour>().Mix(ref text, default(KeyValuePair<Colour, string>),
                                          new string[2, 2]);
            sink += new Box<object>.Lid().Lift(text);
        }

        static void Interfaces(int round)
        {
            IShape shape = new Square { Side = 100 };
            sink += shape.Area(2) + shape.Pick(new Square(), new Square()).Side;
        }

        static void Stubs(int round)
        {
            IShape shape = new Dot();
            for (int i = 0; i < 1000; i++)
                sink += shape.Area(i) + shape.Pick("", "").Length;
        }

        static void Wrappers(int round)
        {
            qsort(new[] { 3, 1, 2 }, (IntPtr)3, (IntPtr)sizeof(int), Compare);
            string note = new string('x', 3);
            Step steps = Walk;
            steps += Walk;
            Func<string, long> locks = Locked;
            locks += Locked;
            sink += steps(new Square(), Colour.Red, ref note) + locks(note);
            object[] notes = new IComparable[1];
            notes[0] = note;
            var remote = new Remote();
            sink += remote.Call(note, null) + remote.Field;
            IntPtr buffer = Marshal.AllocHGlobal(64);
            Marshal.StructureToPtr(new Labelled(), buffer, false);
            Marshal.PtrToStructure(buffer, typeof(Labelled));
            Marshal.FreeHGlobal(buffer);
            typeof(Program).GetMethod("Reflected").Invoke(null, new object[] { 200, note });
        }

        static void Library(int round)
        {
            var counts = new Dictionary<string, int>();
            for (int i = 0; i < 50; i++)
                counts[(i * round).ToString()] = i;
            var keys = new List<string>(counts.Keys);
            keys.Sort(StringComparer.Ordinal);
            for (int i = 0; i < 20; i++)
                sink += Guarded(round % 64 == 0 ? i : 0);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Repeat(Action<int> action)
        {
            int started = Environment.TickCount, round = 0;
            do
                action(round++);
            while (Environment.TickCount - started < milliseconds);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Descend<T>(int depth)
        {
            try {
                sink += Burn(depth);
                if (depth == 0)
                    throw new InvalidOperationException();
                Descend<T>(depth - 1);
            } finally {
                sink++;
            }
        }

        // Prints the token, native offset and IL offset that Mono gives each frame of a trace.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void ReportOffsets()
        {
            try {
                Descend<string>(1);
            } catch (InvalidOperationException thrown) {
                foreach (StackFrame frame in new StackTrace(thrown).GetFrames())
                    Console.WriteLine("{0} {1} {2}", frame.GetMethod().MetadataToken,
                                      frame.GetNativeOffset(), frame.GetILOffset());
            }
        }

        static void Main(string[] arguments)
        {
            milliseconds = int.Parse(arguments[0]);
            Repeat(Generics);
            Repeat(Interfaces);
            Repeat(Stubs);
            Repeat(Wrappers);
            Repeat(Library);
            ReportOffsets();
        }
    }
}
