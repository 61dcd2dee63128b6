// Holds a known number of objects of a class of its own through each kind of root.
// Most are still in the nursery when it is ready. Each line of input makes it collect.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

class ByStatic { }
class ByGenericStatic { }
class ByStructStatic { }
class ByLateStatic { }
class ByProperty { }
class ByThreadStatic { }
class ByThreadStruct { }
class ByContextStatic { }
class ByHandle { }
struct ByPinnedHandle { public long Value; }
class ByStack { }
struct ByInteriorPointer { public long Value; }
class ByFinalizable { }
class ByBase { }
class ByFarField { }
class ByStructArray { }
class ByWideStructArray { }
class ByMatrix { }
class ByLargeArray { }
class ByDomain { }
class ByDictionary { }
class ByLinkedList { }
class ByConcurrentQueue { }
class ByEvent { public void Handle() { } }
class ByTwoRoots { }
class Key { }
class ByLiveKey { }
class ChainedKey { }
// No array ever holds the dead ones: one stale word on a stack would keep them all.
class DeadKey { }
class ByDeadKey { public object Key; }
class ByDeadTable { }
class OnlyWeak { }
class Garbage { }

class Link { public Link Next; public byte[] Payload = new byte[96]; }
class Branch { public Branch Left, Right; }
class Finalizable { public object Held = new ByFinalizable(); ~Finalizable() { } }
class Secret { public string Text = "hunter" + 2 + "-password"; }
class Base { object inherited = new ByBase(); public object Get() => inherited; }
class Derived : Base { public object Own = null; }
struct Pair { public int Number; public object Reference; }
unsafe struct Wide { public fixed long Padding[70]; public object Reference; }
class Far { public object Near = null; public Wide Wide; }

static class Generic<T> { public static object Held; }
static class ManyStatics { public static Wide Wide; }

class Blocker
{
    public static readonly ManualResetEvent Entered = new ManualResetEvent(false);

    ~Blocker()
    {
        Entered.Set();
        Thread.Sleep(Timeout.Infinite);
    }
}

static class HeapRoots
{
    static object plain, first, second, secret, derived, far, matrix, large, key;
    static object dictionary, linked, queue, chain, tree, weak, structs, wideStructs;
    static Pair pair;
    static object Property { get; set; }
    static event Action Changed;
    static ConditionalWeakTable<object, object> table;
    [ThreadStatic] static object perThread;
    [ThreadStatic] static Pair perThreadPair;
    [ContextStatic] static object perContext;

    static T[] Many<T>(int count) where T : new()
    {
        var objects = new T[count];
        for (int i = 0; i < count; i++)
            objects[i] = new T();
        return objects;
    }

    static Branch Grow(int depth) =>
        depth == 0 ? null : new Branch { Left = Grow(depth - 1), Right = Grow(depth - 1) };

    static void FillStatics()
    {
        plain = Many<ByStatic>(101);
        Generic<string>.Held = Many<ByGenericStatic>(102);
        pair.Reference = Many<ByStructStatic>(103);
        ManyStatics.Wide.Reference = Many<ByLateStatic>(104);
        Property = Many<ByProperty>(105);
        perContext = Many<ByContextStatic>(106);
        first = second = Many<ByTwoRoots>(107);
        secret = new Secret();
    }

    static void FillShapes()
    {
        derived = new Derived();
        far = new Far { Wide = new Wide { Reference = new ByFarField() } };
        structs = Array.ConvertAll(Many<ByStructArray>(108), o => new Pair { Reference = o });
        wideStructs = Array.ConvertAll(Many<ByWideStructArray>(9), o => new Wide { Reference = o });
        matrix = new[,] { { new ByMatrix(), null, new ByMatrix() }, { null, null, new ByMatrix() } };
        large = Many<ByLargeArray>(200000);
        for (int i = 0; i < 5000; i++)
            chain = new Link { Next = (Link)chain };
        tree = Grow(10);
    }

    static void FillCollections()
    {
        var byNumber = new Dictionary<int, ByDictionary>();
        for (int i = 0; i < 109; i++)
            byNumber[i] = new ByDictionary();
        dictionary = byNumber;
        linked = new LinkedList<ByLinkedList>(Many<ByLinkedList>(110));
        var segments = new ConcurrentQueue<ByConcurrentQueue>();
        Array.ForEach(Many<ByConcurrentQueue>(1111), segments.Enqueue);
        queue = segments;
        foreach (var listener in Many<ByEvent>(12))
            Changed += listener.Handle;
    }

    static void FillHandles()
    {
        foreach (var held in Many<ByHandle>(113))
            GCHandle.Alloc(held);
        for (int i = 0; i < 114; i++)
            GCHandle.Alloc(new ByPinnedHandle[1], GCHandleType.Pinned);
        weak = Array.ConvertAll(new int[115], _ => new WeakReference(new OnlyWeak()));
        GCHandle.Alloc(new OnlyWeak(), GCHandleType.WeakTrackResurrection);
        for (int i = 0; i < 1000; i++)
            GC.KeepAlive(new Garbage());
    }

    static void FillWeakTables()
    {
        table = new ConditionalWeakTable<object, object>();
        var keys = Many<Key>(116);
        key = keys;
        foreach (var live in keys)
            table.Add(live, new ByLiveKey());
        // Each of these keys is alive only as the value of the one before.
        var links = Many<ChainedKey>(50);
        for (int i = links.Length - 1; i > 0; i--)
            table.Add(links[i - 1], links[i]);
        table.Add(secret, links[0]);
        for (int i = 0; i < 17; i++) {
            var dead = new DeadKey();
            table.Add(dead, new ByDeadKey { Key = dead });
        }
    }

    static void FillDeadTable()
    {
        var dead = new ConditionalWeakTable<object, object>();
        dead.Add(secret, new ByDeadTable());
        GC.SuppressFinalize(dead);
    }

    static void FillDomain() => plain = Many<ByDomain>(118);

    // A thread that has ended leaves no stale words on any stack.
    static void Apart(ThreadStart work)
    {
        var thread = new Thread(work);
        thread.Start();
        thread.Join();
    }

    // Its stack is too large to be one that an ended thread left behind.
    static void Park(string name, Action<Action> work)
    {
        var parked = new ManualResetEvent(false);
        new Thread(() => work(() => {
            parked.Set();
            Thread.Sleep(Timeout.Infinite);
        }), 32 << 20) { Name = name, IsBackground = true }.Start();
        parked.WaitOne();
    }

    static void HoldInThreadStatics(Action park)
    {
        perThread = Many<ByThreadStatic>(40);
        perThreadPair.Reference = Many<ByThreadStruct>(7);
        park();
    }

    static void HoldOnStack(Action park)
    {
        ByStack[] made = null;
        Apart(() => made = Many<ByStack>(119));
        var held = made;
        made = null;
        park();
        GC.KeepAlive(held);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void HoldInterior(ref long inside, Action park)
    {
        park();
        inside++;
    }

    static void HoldByInteriorPointer(Action park)
    {
        ByInteriorPointer[] array = null;
        Apart(() => array = new ByInteriorPointer[100]);
        ref long inside = ref array[50].Value;
        array = null;
        HoldInterior(ref inside, park);
    }

    static void Main(string[] arguments)
    {
        var plugin = AppDomain.CreateDomain("plugin");
        Apart(() => plugin.DoCallBack(FillDomain));
        Apart(() => new Blocker());
        while (!Blocker.Entered.WaitOne(10))
            Apart(GC.Collect);
        Apart(() => Many<Finalizable>(120));
        Apart(FillShapes);
        Apart(GC.Collect);

        foreach (var fill in new ThreadStart[] { FillStatics, FillCollections, FillHandles,
                                                 FillWeakTables, FillDeadTable })
            Apart(fill);
        for (int i = 0; i < 3; i++)
            Park("owner " + i, HoldInThreadStatics);
        Park("keeper", HoldOnStack);
        Park("pointer", HoldByInteriorPointer);

        Console.WriteLine("ready");
        while (Console.ReadLine() != null) {
            Apart(GC.Collect);
            Console.WriteLine("collected");
        }
    }
}
