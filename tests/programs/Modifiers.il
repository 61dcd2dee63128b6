// Custom modifiers on parameters, which C# cannot write. Inflating Generic mixes two sets of them.
.assembly extern mscorlib { }
.assembly Modifiers { }

.class public Local extends [mscorlib]System.Object { }

.class public Generic`1<T> extends [mscorlib]System.Object
{
    .method public static void Take(!0 modopt(Local)) noinlining { ret }
}

.class public Modifiers extends [mscorlib]System.Object
{
    .method public static void Run(
        int32 modopt([mscorlib]System.Runtime.CompilerServices.IsLong) modopt(Local),
        int64& modreq([mscorlib]System.Runtime.InteropServices.InAttribute))
    {
        ldc.i4.0
        call void class Generic`1<int32 modopt([mscorlib]System.Runtime.CompilerServices.IsLong)>::Take(!0 modopt(Local))
        ret
    }
}
