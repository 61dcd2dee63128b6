// Opens, duplicates, closes and leaks files in its working folder: `OpenFiles.exe SCENARIO`.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

static class Libc
{
    public const int Create = 0x40, CloseOnExec = 0x80000, DuplicateAbove = 0, MarkOnly = 4;

    [DllImport("libc.so.6")] public static extern int open(string path, int flags, int mode);
    [DllImport("libc.so.6")] public static extern int openat(int folder, string path, int flags, int mode);
    [DllImport("libc.so.6")] public static extern int close(int fd);
    [DllImport("libc.so.6")] public static extern int close_range(int first, int last, int flags);
    [DllImport("libc.so.6")] public static extern int dup(int fd);
    [DllImport("libc.so.6")] public static extern int dup2(int fd, int copy);
    [DllImport("libc.so.6")] public static extern int fcntl(int fd, int command, int argument);
    [DllImport("libc.so.6")] public static extern int pipe(int[] ends);
    [DllImport("libc.so.6")] public static extern int execv(string path, string[] arguments);
}

static class OpenFiles
{
    const int HoldMs = 200;
    public static List<FileStream> Kept = new List<FileStream>();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Keep(string path)
    {
        Kept.Add(File.Create(path));
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Forget(string path)
    {
        File.Create(path).WriteByte(1);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Hold(string path)
    {
        var clock = Stopwatch.StartNew();
        using (File.Create(path))
            Thread.Sleep(HoldMs);
        Console.WriteLine("held_ns=" + (long)(clock.Elapsed.TotalMilliseconds * 1e6));
    }

    static void Streams()
    {
        Hold("held");
        Keep("kept");
        Forget("forgotten");
        try {
            File.OpenRead("missing");
        } catch (FileNotFoundException) {
        }
    }

    // Threads that keep taking each other's descriptor numbers.
    static void Race(int rounds)
    {
        var threads = new List<Thread>();
        for (int i = 0; i < 4; i++) {
            string path = "race" + i;
            threads.Add(new Thread(() => {
                for (int round = 0; round < rounds; round++)
                    Libc.close(Open(path));
            }));
        }
        threads.ForEach(thread => thread.Start());
        threads.ForEach(thread => thread.Join());
    }

    static int Open(string path, int flags = 0)
    {
        return Libc.open(path, Libc.Create | flags, Convert.ToInt32("600", 8));
    }

    static int Move(int fd, int atLeast)
    {
        int copy = Libc.fcntl(fd, Libc.DuplicateAbove, atLeast);
        Libc.close(fd);
        return copy;
    }

    // The name of each file says what becomes of it.
    static void Descriptors()
    {
        int fd = Open("open-as-a-duplicate");
        Libc.dup(fd);
        Libc.close(fd);

        fd = Open("closed-twice");
        Libc.close(Libc.dup(fd));
        Libc.close(fd);

        Libc.dup2(Open("open-over-another"), Open("closed-by-dup2"));

        var ends = new int[2];
        Libc.close(Open("closed-and-reused"));
        Libc.pipe(ends);
        Libc.dup2(ends[0], Open("closed-by-a-pipe"));

        Move(Open("open-below-the-range"), 199);
        Move(Open("closed-in-a-range"), 200);
        Move(Open("closed-at-the-range-end"), 210);
        Move(Open("open-above-the-range"), 211);
        Libc.close_range(200, 210, 0);

        Directory.CreateDirectory("folder");
        fd = Libc.open("folder", 0, 0);
        Libc.openat(fd, "open-in-a-folder", Libc.Create, Convert.ToInt32("600", 8));
        Libc.close(fd);

        Open("closed-on-exec", Libc.CloseOnExec);
        Libc.close_range(Move(Open("closed-by-a-mark"), 300), -1, Libc.MarkOnly);
        Libc.dup2(fd = Open("closed-after-exec"), 99);
        Libc.close(fd);
        Process.Start("true").WaitForExit();
        Libc.execv("no-such-program", new string[] { "x", null });
        Libc.execv("/bin/bash", new string[] { "bash", "-c", "exec 99<&-; sleep 0.1; :", null });
    }

    static void Main(string[] arguments)
    {
        if (arguments[0] == "attached") {
            var earlier = File.Create("earlier");
            Console.WriteLine("ready");
            Console.ReadLine();
            earlier.Dispose();
            Streams();
            Console.WriteLine("done");
            Console.ReadLine();
        } else if (arguments[0] == "descriptors") {
            Descriptors();
        } else {
            Streams();
            Race(int.Parse(arguments[1]));
            Thread.Sleep(HoldMs); // so that the recorder can still read our memory
        }
    }
}
