// Makes Mono write every kind of stub, then waits. A line of input makes it compile and spin.
// With an argument, it first spends a while on interface calls.
using System;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

interface IMarker { }
interface IShape { double Area(); }

// More methods than an interface method table has slots, so that some must share one.
interface IWide
{
    void M0(); void M1(); void M2(); void M3(); void M4(); void M5(); void M6();
    void M7(); void M8(); void M9(); void M10(); void M11(); void M12(); void M13();
    void M14(); void M15(); void M16(); void M17(); void M18(); void M19(); void M20();
    void M21(); void M22(); void M23(); void M24(); void M25(); void M26(); void M27();
    void M28(); void M29(); void M30(); void M31(); void M32(); void M33(); void M34();
    void M35(); void M36(); void M37(); void M38(); void M39();
}

class Wide : IMarker, IShape, IWide
{
    public double Area() { return 0; }
    public void M0() { } public void M1() { } public void M2() { } public void M3() { }
    public void M4() { } public void M5() { } public void M6() { } public void M7() { }
    public void M8() { } public void M9() { } public void M10() { } public void M11() { }
    public void M12() { } public void M13() { } public void M14() { } public void M15() { }
    public void M16() { } public void M17() { } public void M18() { } public void M19() { }
    public void M20() { } public void M21() { } public void M22() { } public void M23() { }
    public void M24() { } public void M25() { } public void M26() { } public void M27() { }
    public void M28() { } public void M29() { } public void M30() { } public void M31() { }
    public void M32() { } public void M33() { } public void M34() { } public void M35() { }
    public void M36() { } public void M37() { } public void M38() { } public void M39() { }
}

struct Square : IShape
{
    public double Area() { return 1; }
}

class Shared<T>
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static object Make() { return new T[1]; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public virtual object Convert<U>() { return typeof(U[]); }
}

static class Trampolines
{
    static object kept;
    static bool never = false;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void NeverCalled(int value) { }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void OnlyPointedTo() { }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CallEach(IWide wide)
    {
        wide.M0(); wide.M1(); wide.M2(); wide.M3(); wide.M4(); wide.M5(); wide.M6();
        wide.M7(); wide.M8(); wide.M9(); wide.M10(); wide.M11(); wide.M12(); wide.M13();
        wide.M14(); wide.M15(); wide.M16(); wide.M17(); wide.M18(); wide.M19(); wide.M20();
        wide.M21(); wide.M22(); wide.M23(); wide.M24(); wide.M25(); wide.M26(); wide.M27();
        wide.M28(); wide.M29(); wide.M30(); wide.M31(); wide.M32(); wide.M33(); wide.M34();
        wide.M35(); wide.M36(); wide.M37(); wide.M38(); wide.M39();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static double Measure(IShape shape) { return shape.Area(); }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long CompiledLate()
    {
        long sum = 0;
        for (int i = 0; i < 300000000; i++)
            sum += i ^ sum;
        return sum;
    }

    [DllImport("libc")]
    static extern int fflush(IntPtr stream);

    static void Main(string[] arguments)
    {
        var wide = new Wide();
        for (int i = 0; i < (arguments.Length > 0 ? 3000000 : 1); i++)
            CallEach(wide);
        Measure(new Square());
        Func<object> make = Shared<string>.Make;
        make();
        for (int i = 0; i < 100; i++) {
            kept = new Shared<string>().Convert<Uri>();
            kept = Shared<string>.Make();
        }
        kept = typeof(Shared<string>).GetMethod("Make").MethodHandle.GetFunctionPointer();
        kept = Pointer();
        if (never)
            NeverCalled(1);
        // Mono never flushes the map of --jitmap.
        fflush(IntPtr.Zero);
        Console.WriteLine("ready");
        while (Console.ReadLine() != null)
            Console.WriteLine("spun " + CompiledLate());
    }

    // ldftn with no delegate to receive it gives the address of a jump trampoline.
    static object Pointer()
    {
        var method = new DynamicMethod("Pointer", typeof(IntPtr), null, typeof(Trampolines));
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldftn, new Action(OnlyPointedTo).Method);
        il.Emit(OpCodes.Ret);
        return new[] { method, method.Invoke(null, null) };
    }
}
