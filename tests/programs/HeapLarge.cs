// Builds a heap of about as many objects as its first argument says, in the shape of its second.
// Each line of input makes it collect, and print how many milliseconds that took.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Threading;

class Node { public Node Next; public object Value; }
class Leaf { public long Low, High; }

class Fork { public Fork A, B, C, D; }
class Elm : Fork { }
class Oak : Fork { }
class Ash : Fork { }
class Rare : Fork { }

static class HeapLarge
{
    static object root;

    // Short lists in an array, each node with a value of its own.
    static Node[] Lists(int objects)
    {
        var heads = new Node[objects / 200];
        for (int i = 0; i < objects / 2; i++)
            heads[i / 100] = new Node { Next = heads[i / 100], Value = new Leaf() };
        return heads;
    }

    // The worst for caches and for dominators: every reference leads somewhere at random.
    static Node[] Tangle(int objects)
    {
        var nodes = Array.ConvertAll(new int[objects], _ => new Node());
        var random = new Random(1);
        foreach (var node in nodes) {
            node.Next = nodes[random.Next(objects)];
            node.Value = nodes[random.Next(objects)];
        }
        return nodes;
    }

    // A cache that evicts the least recently used: a dictionary beside a doubly linked list.
    static object Cache(int objects)
    {
        var order = new LinkedList<Leaf>();
        var index = new Dictionary<string, LinkedListNode<Leaf>>(objects / 3);
        for (int i = 0; i < objects / 3; i++)
            index[i.ToString()] = order.AddLast(new Leaf());
        return index;
    }

    // A tree of mixed classes, in which nearly every object has a path of its own.
    static Fork Forest(int objects)
    {
        var random = new Random(1);
        var forks = new Fork[objects];
        for (int i = objects - 1; i >= 0; i--) {
            int kind = random.Next(3), first = 4 * i + 1;
            Func<int, Fork> child = n => first + n < objects ? forks[first + n] : null;
            forks[i] = i == objects - 1 ? new Rare()
                     : kind == 0 ? new Elm() : kind == 1 ? new Oak() : (Fork)new Ash();
            forks[i].A = child(0);
            forks[i].B = child(1);
            forks[i].C = child(2);
            forks[i].D = child(3);
        }
        return forks[0];
    }

    static void Main(string[] arguments)
    {
        var shapes = new Dictionary<string, Func<int, object>> {
            ["lists"] = Lists, ["tangle"] = Tangle, ["cache"] = Cache, ["forest"] = Forest,
        };
        var builder = new Thread(() => root = shapes[arguments[1]](int.Parse(arguments[0])));
        builder.Start();
        builder.Join();
        Console.WriteLine("ready");
        while (Console.ReadLine() != null) {
            var clock = Stopwatch.StartNew();
            GC.Collect();
            Console.WriteLine(clock.ElapsedMilliseconds);
        }
        GC.KeepAlive(root);
    }
}
