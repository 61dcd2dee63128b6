// Uses paths as a program from Windows would: `WindowsPaths.exe SCENARIO`, in a folder that has
// Data/Maps/Level1.txt to Level9.txt.
using System;
using System.IO;
using System.Runtime.CompilerServices;
using System.Text;
using System.Threading;

static class Settings
{
    public static string Map;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Load(int level)
    {
        Map = "data\\maps\\level" + level + ".TXT";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Rooted(int level)
    {
        return Path.Combine(Environment.CurrentDirectory, "data/Maps/Level" + level + ".txt");
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Roundabout(int level)
    {
        var folder = Path.GetFileName(Environment.CurrentDirectory);
        return new StringBuilder("../").Append(folder).Append("/./Data//maps/Level").Append(level)
            .Append(".txt").ToString();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string First(int level)
    {
        return "DATA/Maps/Level" + level + ".txt";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static string Second(int level)
    {
        return string.Format("DATA/Maps/Level{0}.txt", level);
    }
}

static class Game
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Read(string path)
    {
        try {
            File.ReadAllText(path);
        } catch (IOException) {
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static bool Check(string path)
    {
        return File.Exists(path);
    }
}

static class WindowsPaths
{
    const int Repeats = 3;
    public static object Garbage;

    static void Repeat(Action action)
    {
        for (int i = 0; i < Repeats; i++) {
            try {
                action();
            } catch (IOException) {
            }
        }
    }

    static void Calls()
    {
        Repeat(() => File.Exists("data/maps/level1.txt"));
        Repeat(() => File.ReadAllText("Data\\Maps\\Level2.txt"));
        Repeat(() => File.Exists("C:" + Path.GetFullPath("Data/Maps/Level3.txt").Replace('/', '\\')));
        Repeat(() => Garbage = new FileInfo("Data/Maps/LEVEL4.txt").Length);
        Repeat(() => File.Copy("Data/MAPS/Level5.txt", "copy.txt", true));
        Repeat(() => Directory.Exists("data\\Maps"));
        Repeat(() => Directory.GetFiles("Data/maps"));
        Repeat(() => File.WriteAllText("DATA/saved.txt", "x"));
        Repeat(() => File.ReadAllText("Data/\u00e9T\u00c9.txt"));

        // None of these fails for its spelling.
        Repeat(() => File.ReadAllText("Data/Maps/Level6.txt"));
        Repeat(() => File.ReadAllText("Data/Maps/Level0.txt"));
        Repeat(() => File.Exists("data/maps/level0.txt"));
        File.Exists("later.txt");
        Thread.Sleep(30);
        File.WriteAllText("LATER.txt", "x");
    }

    // Collections that come before the thread's next string, and leave the nursery overwritten.
    static void Collect()
    {
        for (int i = 0; i < 300000; i++)
            Garbage = new byte[32];
        GC.Collect();
    }

    static void Origins(string argument)
    {
        Settings.Load(1);
        Collect();
        Game.Check(Settings.Map);
        Game.Read(Settings.Map);

        Game.Read(Settings.Rooted(2));
        Game.Read(Settings.Roundabout(3));
        Game.Read("Data/Maps/level4.txt");
        Settings.First(5);
        Game.Read(Settings.Second(5));
        Game.Read(argument);

        ManualResetEvent built = new ManualResetEvent(false), used = new ManualResetEvent(false);
        new Thread(() => {
            Settings.Load(7);
            built.Set();
            used.WaitOne();
        }).Start();
        built.WaitOne();
        Game.Read(Settings.Map);
        used.Set();

        Garbage = "secret/" + new string('q', 20) + ".key";
        Game.Check("absent");
    }

    static void Attached()
    {
        Settings.Load(1);
        Console.WriteLine("ready");
        Console.ReadLine();
        Game.Read(Settings.Map);
        Settings.Load(2);
        Game.Read(Settings.Map);
    }

    static void Churn(int strings)
    {
        Settings.Load(1);
        for (int i = 0; i < strings; i++) {
            Garbage = "/request/" + i;
            if (i % 1000 == 0)
                Thread.Sleep(1);
        }
        Game.Read(Settings.Map);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Branch(int depth)
    {
        if (depth == 0) {
            Garbage = string.Join("", new object[] { "leaf", depth });
            return;
        }
        Branch(depth - 1);
        Branch(depth - 1);
        Garbage = null; // no tail call
    }

    // Makes strings on so many stacks that a recorder has to forget some, again and again.
    static void Outlive()
    {
        FileStream kept = null;
        var opener = new Thread(() => kept = File.Create("kept")) { Name = "Opener" };
        opener.Start();
        opener.Join();
        Settings.Load(1);
        for (int round = 0; round < 3; round++) {
            Branch(14);
            Thread.Sleep(1100);
        }
        Game.Read(Settings.Map);
        kept.Dispose();
    }

    static void Main(string[] arguments)
    {
        switch (arguments[0]) {
        case "calls": Calls(); break;
        case "origins": Origins(arguments[1]); break;
        case "attached": Attached(); break;
        case "outlive": Outlive(); break;
        case "churn": Churn(int.Parse(arguments[1])); break;
        case "check": Array.ForEach(arguments, path => Game.Check(path)); break;
        }
        Thread.Sleep(400); // so that the recorder can still read our memory and folders
    }
}
