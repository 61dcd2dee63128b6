// Builds a heap of about as many objects as its first argument says, in the shape of its second.
// Each line of input makes it collect, and print how many milliseconds that took.
using System;
using System.Collections.Generic;
using System.Diagnostics;

class Node { public Node Next; public object Value; }
class Leaf { public long Low, High; }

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

    static void Main(string[] arguments)
    {
        int objects = int.Parse(arguments[0]);
        root = arguments[1] == "lists" ? Lists(objects)
             : arguments[1] == "tangle" ? Tangle(objects) : Cache(objects);
        Console.WriteLine("ready");
        while (Console.ReadLine() != null) {
            var clock = Stopwatch.StartNew();
            GC.Collect();
            Console.WriteLine(clock.ElapsedMilliseconds);
        }
        GC.KeepAlive(root);
    }
}
