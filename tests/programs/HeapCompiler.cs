// A real program's heap: the C# compiler, kept alive after it has compiled and run some code.
using System;
using System.Threading;
using Mono.CSharp;

class Finished { }

static class HeapCompiler
{
    static Evaluator evaluator;
    static Finished finished;

    static void Compile()
    {
        evaluator = new Evaluator(new CompilerContext(new CompilerSettings(),
                                                      new ConsoleReportPrinter()));
        evaluator.Run("using System; using System.Linq; using System.Collections.Generic;");
        evaluator.Run("class Order { public int Id; public List<string> Items; }");
        evaluator.Run("var orders = Enumerable.Range(0, 50).Select(i => new Order { Id = i });");
        evaluator.Run("var groups = orders.GroupBy(o => o.Id % 7).ToDictionary(g => g.Key);");
    }

    static void Main()
    {
        var thread = new Thread(Compile);
        thread.Start();
        thread.Join();
        GC.Collect();
        GC.WaitForPendingFinalizers();
        finished = new Finished();
        Console.WriteLine("ready");
        Console.ReadLine();
        GC.Collect();
        GC.KeepAlive(finished);
    }
}
