// Asks the runtime itself about an assembly: `MetadataOracle.exe VIEW FILE`, with the views of
// tests/tools/assembly_dump.c. The names come from the function that --jitmap calls.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Runtime.InteropServices;

static class MetadataOracle
{
    const int MethodDef = 0x06000000;
    const int MemberRef = 0x0a000000, MethodSpec = 0x2b000000;

    struct Location
    {
        public IntPtr File;
        public int Line;
    }

    [DllImport("__Internal")]
    static extern string mono_method_full_name(IntPtr method, int signature);
    [DllImport("__Internal")]
    static extern IntPtr mono_debug_lookup_method(IntPtr method);
    [DllImport("__Internal")]
    static extern unsafe Location* mono_debug_method_lookup_location(IntPtr info, int ilOffset);

    // Leaves out a MemberRef that is a field.
    static IEnumerable<KeyValuePair<int, T>> Rows<T>(int table, Func<int, T> resolve)
    {
        for (int token = table + 1;; token++) {
            T member;
            try {
                member = resolve(token);
            } catch (ArgumentOutOfRangeException) {
                yield break;
            } catch (ArgumentException) {
                continue;
            }
            yield return new KeyValuePair<int, T>(token, member);
        }
    }

    static void PrintMethods(TextWriter output, Module module, int table)
    {
        foreach (var row in Rows(table, module.ResolveMethod))
            output.WriteLine("{0}\t{1}", row.Key,
                             mono_method_full_name(row.Value.MethodHandle.Value, 1));
    }

    static unsafe void PrintLines(TextWriter output, Module module)
    {
        foreach (var row in Rows(MethodDef, module.ResolveMethod)) {
            int size = row.Value.GetMethodBody()?.GetILAsByteArray().Length ?? 0;
            IntPtr info = mono_debug_lookup_method(row.Value.MethodHandle.Value);
            for (int offset = 0; offset < size; offset++) {
                Location* at = info == IntPtr.Zero ? null
                    : mono_debug_method_lookup_location(info, offset);
                string place = at == null || at->Line == 0 ? ":0"
                    : Marshal.PtrToStringAnsi(at->File) + ":" + at->Line;
                output.WriteLine("{0} {1}\t{2}", row.Key, offset, place);
            }
        }
    }

    static void Main(string[] args)
    {
        Assembly assembly = Assembly.LoadFrom(args[1]);
        Module module = assembly.ManifestModule;
        using (var output = new StreamWriter(Console.OpenStandardOutput())) {
            switch (args[0]) {
            case "identity":
                output.WriteLine("{0}\t{1}", assembly.GetName().Name,
                                 module.ModuleVersionId.ToString().ToUpperInvariant());
                break;
            case "methods":
                PrintMethods(output, module, MethodDef);
                break;
            case "calls":
                PrintMethods(output, module, MemberRef);
                PrintMethods(output, module, MethodSpec);
                break;
            case "lines":
                PrintLines(output, module);
                break;
            }
        }
    }
}
