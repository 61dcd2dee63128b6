// Threads that contend for locks, and measure their own waits. Usage: Contention MODE [NUMBER...]
using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class Ledger {}
class Journal {}
class Turnstile {}
class Gate {}

static class Contention {
    static readonly Ledger ledger = new Ledger();
    static readonly Journal journal = new Journal();
    static readonly Gate gate = new Gate();
    static long ledgerTicks, journalTicks, turnstileTicks;
    static volatile bool stop;

    static Thread Start(string name, Action body)
    {
        var thread = new Thread(() => body()) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    static void Say(string name, long ticks)
    {
        Console.WriteLine("{0}={1}", name, (long)(ticks * 1e6 / Stopwatch.Frequency));
    }

    static Thread AwaitBlocked(Thread thread)
    {
        while ((thread.ThreadState & System.Threading.ThreadState.WaitSleepJoin) == 0)
            Thread.Sleep(1);
        return thread;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ReadLedger()
    {
        long start = Stopwatch.GetTimestamp();
        lock (ledger)
            ledgerTicks += Stopwatch.GetTimestamp() - start;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void TryJournal()
    {
        long start = Stopwatch.GetTimestamp();
        if (Monitor.TryEnter(journal, 30))
            throw new InvalidOperationException("the journal is always held");
        journalTicks += Stopwatch.GetTimestamp() - start;
    }

    // Three readers queue behind one long hold, then pass the lock quickly among themselves.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AuditLedger()
    {
        Thread[] readers;
        lock (ledger) {
            readers = Enumerable.Range(0, 3).Select(i => AwaitBlocked(Start("reader", ReadLedger)))
                          .ToArray();
            Thread.Sleep(30);
            GC.Collect();
            Thread.Sleep(30);
        }
        foreach (var reader in readers)
            reader.Join();
    }

    static void Queue(int rounds)
    {
        Start("auditor", () => {
            for (int i = 0; i < rounds; i++) {
                AuditLedger();
                lock (journal)
                    Start("trier", TryJournal).Join();
            }
        }).Join();
        Say("ledger_us", ledgerTicks);
        Say("journal_us", journalTicks);
    }

    [DllImport("libc")] static extern int usleep(int microseconds);

    // Sleeping with the lock makes the others queue however few CPUs are free.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Pass(Turnstile turnstile)
    {
        long start = Stopwatch.GetTimestamp();
        lock (turnstile) {
            Interlocked.Add(ref turnstileTicks, Stopwatch.GetTimestamp() - start);
            usleep(1);
        }
        usleep(1);
    }

    // Many threads and tiny holds; meanwhile, a few long waits for other locks.
    static void Convoy(int rounds)
    {
        var turnstiles = Enumerable.Range(0, 4).Select(i => new Turnstile()).ToArray();
        var crowd = Enumerable.Range(0, 16).Select(i => Start("crowd", () => {
            while (!stop)
                Pass(turnstiles[i % turnstiles.Length]);
        })).ToArray();
        Queue(rounds);
        stop = true;
        foreach (var thread in crowd)
            thread.Join();
        Say("turnstile_us", turnstileTicks);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LedgerThenJournal()
    {
        lock (ledger)
            lock (journal) {}
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void JournalThenLedger()
    {
        lock (journal)
            lock (ledger) {}
    }

    // Makes `body` wait for `inner`, without holding anything that could complete a cycle.
    static void Obstruct(object inner, string name, Action body)
    {
        Thread thread;
        lock (inner) {
            thread = AwaitBlocked(Start(name, body));
            Thread.Sleep(20);
        }
        thread.Join();
    }

    static void Orders(Action first, Action second, object secondInner)
    {
        Obstruct(journal, "forward", first);
        Obstruct(secondInner, "backward", second);
    }

    static void Gated(Action body)
    {
        lock (gate)
            body();
    }

    static void Main(string[] args)
    {
        int[] numbers = args.Skip(1).Select(int.Parse).ToArray();
        switch (args[0]) {
        case "queue":
            Queue(numbers[0]);
            break;
        case "convoy":
            Convoy(numbers[0]);
            break;
        case "convoy-then-inverted":
            Convoy(5);
            Thread.Sleep(5000);
            goto case "inverted";
        case "inverted":
            Orders(LedgerThenJournal, JournalThenLedger, ledger);
            break;
        case "ordered":
            Orders(LedgerThenJournal, LedgerThenJournal, journal);
            break;
        case "gated":
            Orders(() => Gated(LedgerThenJournal), () => Gated(JournalThenLedger), ledger);
            break;
        case "stuck":
            Thread.CurrentThread.Name = "keeper";
            Thread reader;
            lock (ledger) {
                reader = AwaitBlocked(Start("reader", ReadLedger));
                Console.WriteLine("ready");
                Console.ReadLine();
            }
            reader.Join();
            Console.WriteLine("released");
            Console.ReadLine();
            break;
        }
    }
}
