// Calls some methods a known number of times, on each line of input, and leaves others uncalled.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop
{
    abstract class Shape
    {
        public abstract int Area();
        public virtual string Name() { return "shape"; }
    }

    class Square : Shape
    {
        public int Side { get; set; }
        public override int Area() { return Side * Side; }
    }

    class Circle : Shape
    {
        public override int Area() { return 3; }
    }

    class Box<T>
    {
        public T Keep(T item) { return item; }
        public T Drop(T item) { return default(T); }
    }

    class Called
    {
        static long sink;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Price(int item) { Interlocked.Add(ref sink, item); }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void PriceList() { }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Often(int times)
        {
            for (int i = 0; i < 30 * times; i++)
                Price(i);
            PriceList();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Seldom(int times)
        {
            for (int i = 0; i < times; i++) {
                Price(i);
                sink += Guid.NewGuid().ToString().Length;
            }
        }

        static IEnumerable<int> Squares()
        {
            yield return new Square { Side = 2 }.Area();
        }

        static void Round(int times)
        {
            var thread = new Thread(() => Often(times));
            thread.Start();
            Seldom(times);
            thread.Join();
        }

        static void Main()
        {
            Func<int> neverCalled = () => new Circle().Area();
            sink = Squares().Sum() + new Box<int>().Keep(1) + new Box<string>().Keep("").Length;
            Round(1);
            Thread.Sleep(300);
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
                Round(int.Parse(line));
            GC.KeepAlive(neverCalled);
        }
    }
}
