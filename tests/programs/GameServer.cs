// A small game server to look at: named threads that compute, allocate, contend and throw, and a
// save that stalls them now and then. It runs until its input ends.
// Arguments, if any: the network thread's name, and the milliseconds between saves.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using System.Threading;

namespace Game
{
    class Entity
    {
        public double X, Y;
        public string Name;
    }

    class World
    {
        public readonly List<Entity> Entities = Enumerable.Range(0, 500)
            .Select(i => new Entity { X = i % 37, Y = i % 91, Name = "entity " + i }).ToList();
    }

    static class Physics
    {
        static double Distance(Entity a, Entity b)
        {
            double x = a.X - b.X, y = a.Y - b.Y;
            return Math.Sqrt(x * x + y * y);
        }

        static int Collide(World world)
        {
            int hits = 0;
            foreach (var a in world.Entities)
                foreach (var b in world.Entities)
                    if (Distance(a, b) < 1)
                        hits++;
            return hits;
        }

        public static void Step(World world)
        {
            int hits = Collide(world);
            lock (world)
                foreach (var entity in world.Entities)
                    entity.X = Math.Abs(Math.Sin(entity.Y + hits) * 90 + entity.X) % 100;
        }
    }

    static class Network
    {
        static byte[] Encode(Entity entity)
        {
            return Encoding.UTF8.GetBytes(string.Format("{0}:{1:F2}", entity.Name, entity.X));
        }

        static int Parse(string packet)
        {
            try { return int.Parse(packet); }
            catch (FormatException) { return 0; }
        }

        public static void Broadcast(World world)
        {
            Entity[] nearest;
            lock (world)
                nearest = world.Entities.OrderBy(entity => entity.X).ToArray();
            Parse("length " + nearest.Sum(entity => Encode(entity).Length));
        }
    }

    static class Storage
    {
        static string Serialize(World world)
        {
            string text = "";
            foreach (var entity in world.Entities)
                text += entity.Name + "," + entity.X + "," + entity.Y + "\n";
            return text;
        }

        public static void Save(World world)
        {
            lock (world)
                for (int copy = 0; copy < 30; copy++)
                    Serialize(world);
        }
    }

    static class Server
    {
        static void Repeat(string name, int pause, Action<World> work, World world)
        {
            new Thread(() => { for (;;) { Thread.Sleep(pause); work(world); } })
                { Name = name, IsBackground = true }.Start();
        }

        static void Main(string[] arguments)
        {
            var world = new World();
            Repeat("Physics", 10, Physics.Step, world);
            Repeat(arguments.FirstOrDefault() ?? "Network", 10, Network.Broadcast, world);
            Repeat("Autosave", arguments.Length > 1 ? int.Parse(arguments[1]) : 2000,
                   Storage.Save, world);
            Console.WriteLine("ready");
            Console.ReadLine();
        }
    }
}
