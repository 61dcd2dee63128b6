// Spins below a method that saves its caller's frame pointer 100 kB down the stack.
using System.Diagnostics;
using System.Runtime.CompilerServices;

unsafe class LargeFrame
{
    struct Buffer { public fixed byte bytes[100000]; }

    static double sink;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Spin(byte* bytes)
    {
        for (int i = 1; i < 1000000; i++)
            sink += 1.0 / i;
        return *bytes;
    }

    // So many values live across the call that it takes every register that a callee saves.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Large(long a, long b, long c, long d, long e, long f)
    {
        Buffer buffer;
        for (int i = 0; i < 10; i++) {
            a += Spin(buffer.bytes) + f;
            b += a; c += b; d += c; e += d; f += e;
        }
        return a + b + c + d + e + f;
    }

    // A method with a handler has a frame pointer.
    static void Main()
    {
        try {
            for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 700;)
                Large(1, 2, 3, 4, 5, 6);
        } finally {
            sink++;
        }
    }
}
