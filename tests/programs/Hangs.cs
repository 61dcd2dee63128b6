// Threads that block in known ways. Says "ready" once they have, and ends with its input,
// unless that is "collect". Usage: Hangs MODE [NUMBER]
using System;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;

class Fork {}
class Mailbox {}
class Trophy {}

static class Hangs {
    [DllImport("libc")] static extern int gettid();
    [DllImport("libc")] static extern int pthread_mutex_lock(IntPtr mutex);
    [DllImport("libc")] static extern IntPtr calloc(long count, long size);

    static volatile int sink;

    static Thread Start(string name, Action body)
    {
        var started = new ManualResetEvent(false);
        var thread = new Thread(() => {
            Console.WriteLine("thread {0} {1} {2}", gettid(), Thread.CurrentThread.ManagedThreadId,
                              name);
            started.Set();
            body();
        }, 256 * 1024) { Name = name, IsBackground = true };
        thread.Start();
        started.WaitOne();
        return thread;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Dine(Fork left, Fork right, CountdownEvent seated, int timeout)
    {
        lock (left) {
            seated.Signal();
            seated.Wait();
            if (timeout == Timeout.Infinite)
                lock (right) {}
            else
                Monitor.TryEnter(right, timeout);
        }
    }

    static void Cycle(int size, int lastTimeout)
    {
        var forks = Enumerable.Range(0, size).Select(i => new Fork()).ToArray();
        var seated = new CountdownEvent(size);
        foreach (int i in Enumerable.Range(0, size))
            Start("philosopher " + i, () => Dine(forks[i], forks[(i + 1) % size], seated,
                                                 i == size - 1 ? lastTimeout : Timeout.Infinite));
        seated.Wait();
        Start("bystander", () => { lock (forks[0]) {} });
    }

    // A thread joins another while holding the lock that the other needs.
    static void JoinCycle()
    {
        var fork = new Fork();
        var both = new CountdownEvent(1);
        Start("parent", () => {
            lock (fork) {
                var child = new Thread(() => { lock (fork) {} }) { Name = "child", IsBackground = true };
                child.Start();
                both.Signal();
                child.Join();
            }
        });
        both.Wait();
    }

    // Each thread holds one kind of lock, and waits for the next kind.
    static void MixedCycle()
    {
        var fork = new Fork();
        var mutex = new Mutex();
        IntPtr native = calloc(1, 64);
        Action[] takes = {
            () => Monitor.Enter(fork), () => mutex.WaitOne(), () => pthread_mutex_lock(native)
        };
        var seated = new CountdownEvent(takes.Length);
        foreach (int i in Enumerable.Range(0, takes.Length))
            Start("philosopher " + i, () => {
                takes[i]();
                seated.Signal();
                seated.Wait();
                takes[(i + 1) % takes.Length]();
            });
        seated.Wait();
    }

    static void Crowd(int size)
    {
        for (int i = 0; i < size; i++)
            Start("idler " + i, () => Thread.Sleep(1000000));
    }

    static void Reasons()
    {
        var mailbox = new Mailbox();
        var trophy = new Trophy();
        var slim = new ReaderWriterLockSlim();
        var mutex = new Mutex(true);
        var listener = new TcpListener(IPAddress.Loopback, 0);
        IntPtr native = calloc(1, 64);
        slim.EnterWriteLock();
        pthread_mutex_lock(native);
        listener.Start();

        var sleeper = Start("sleeper with a name longer than the kernel keeps: \u00e9\u4e16", () => {
            lock (trophy)
                Thread.Sleep(1000000);
        });
        Start("pulse", () => { lock (mailbox) Monitor.Wait(mailbox); });
        Start("event", () => new AutoResetEvent(false).WaitOne());
        Start("mutex", () => mutex.WaitOne());
        Start("join", () => sleeper.Join());
        Start("semaphore", () => new SemaphoreSlim(0).Wait());
        Start("reader", () => slim.EnterReadLock());
        Start("task", () => new TaskCompletionSource<int>().Task.Wait());
        Start("native", () => pthread_mutex_lock(native));
        Start("accept", () => listener.AcceptSocket());
        Start("forever", () => Thread.Sleep(Timeout.Infinite));
        Start("\u001b[31m\"evil\"\n", () => Thread.Sleep(Timeout.Infinite));
        Task.Run(() => {}).Wait();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Descend(int depth)
    {
        while (depth == 0)
            sink++;
        return Descend(depth - 1) + 1;
    }

    // Locks are nested, but always in one order, and one pair only ever with a timeout.
    static void Busy()
    {
        var forks = Enumerable.Range(0, 4).Select(i => new Fork()).ToArray();
        foreach (int seed in Enumerable.Range(0, 6))
            Start("worker", () => {
                for (var random = new Random(seed);;) {
                    int first = random.Next(3), second = random.Next(first + 1, 4);
                    lock (forks[first])
                        lock (forks[second])
                            sink += new byte[random.Next(4000)].Length;
                    lock (forks[3])
                        if (Monitor.TryEnter(forks[0], 1))
                            Monitor.Exit(forks[0]);
                }
            });
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void HandleRequest(CountdownEvent arrived, Task reply)
    {
        arrived.Signal();
        reply.Wait();
    }

    static void Starve(int size)
    {
        ThreadPool.SetMinThreads(size, size);
        var arrived = new CountdownEvent(size);
        var reply = new TaskCompletionSource<int>().Task;
        for (int i = 0; i < size; i++)
            ThreadPool.QueueUserWorkItem(_ => HandleRequest(arrived, reply));
        arrived.Wait();
    }

    static void Main(string[] args)
    {
        int number = args.Length > 1 ? int.Parse(args[1]) : 0;
        Console.OutputEncoding = new System.Text.UTF8Encoding(false);
        switch (args[0]) {
        case "cycle":
            Cycle(number, Timeout.Infinite);
            break;
        case "timed-cycle":
            Cycle(number, 1000000);
            break;
        case "join-cycle":
            JoinCycle();
            break;
        case "mixed-cycle":
            MixedCycle();
            Crowd(number);
            break;
        case "reasons":
            Reasons();
            break;
        case "spin":
            Start("spinner", () => Descend(number));
            break;
        case "busy":
            Busy();
            break;
        case "starve":
            Starve(number);
            break;
        case "crowd":
            Crowd(number);
            break;
        }
        Console.WriteLine("ready");
        if (Console.ReadLine() == "collect")
            for (Console.WriteLine("collecting");;)
                GC.Collect();
    }
}
