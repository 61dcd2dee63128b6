// A service with several ways to grow. It takes commands such as "serve 1000", and says "done".
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection.Emit;
using System.Runtime.InteropServices;
using System.Threading;

namespace Shop
{
    class Page { public byte[] Body; }

    class Session
    {
        public long Id, Started, Requests, Bytes, Errors, Cart, User, Flags;
        public long Locale, Currency, Region, Expires;

        public void OnPriceChanged() => Requests++;
    }

    static class Prices
    {
        public static event Action Changed;

        public static void Raise() => Changed?.Invoke();
    }

    static class HeapService
    {
        static readonly Page[] cache = new Page[2000];
        static readonly List<object> kept = new List<object>();
        static readonly Random random = new Random(1);

        // The leak: a session subscribes and never unsubscribes. The cache is far larger, and is
        // replaced all the time, but does not grow.
        static void Serve(int requests)
        {
            for (int i = 0; i < requests; i++) {
                Prices.Changed += new Session { Id = i }.OnPriceChanged;
                for (int page = 0; page < 20; page++)
                    cache[random.Next(cache.Length)] = new Page { Body = new byte[4000] };
                GC.KeepAlive(string.Join(",", Enumerable.Range(0, 100)));
            }
        }

        static void Fill(IntPtr memory, int bytes)
        {
            for (int at = 0; at < bytes; at += 4096)
                Marshal.WriteByte(memory, at, 1);
        }

        static void Compile(int methods)
        {
            for (int i = 0; i < methods; i++) {
                var method = new DynamicMethod("Rule" + i, typeof(long), new[] { typeof(long) });
                var code = method.GetILGenerator();
                code.Emit(OpCodes.Ldarg_0);
                for (int step = 0; step < 500; step++) {
                    code.Emit(OpCodes.Ldc_I8, long.MaxValue - step);
                    code.Emit(step % 2 == 0 ? OpCodes.Xor : OpCodes.Add);
                }
                code.Emit(OpCodes.Ret);
                var rule = (Func<long, long>)method.CreateDelegate(typeof(Func<long, long>));
                rule(i);
                kept.Add(rule);
            }
        }

        static unsafe void UseStack(int bytes, ManualResetEvent used)
        {
            byte* space = stackalloc byte[bytes];
            Fill((IntPtr)space, bytes);
            used.Set();
            Thread.Sleep(Timeout.Infinite);
        }

        static void Main()
        {
            const int Megabyte = 1 << 20;
            var commands = new Dictionary<string, Action<int>> {
                ["serve"] = Serve,
                ["compile"] = Compile,
                ["native"] = size => Fill(Marshal.AllocHGlobal(size * Megabyte), size * Megabyte),
                ["managed"] = size => {
                    for (int i = 0; i < size * 256; i++)
                        kept.Add(new byte[4096 - 32]);
                },
                ["stack"] = size => {
                    var used = new ManualResetEvent(false);
                    new Thread(() => UseStack(size * Megabyte, used), (size + 1) * Megabyte) {
                        IsBackground = true
                    }.Start();
                    used.WaitOne();
                },
            };
            for (int i = 0; i < cache.Length; i++)
                cache[i] = new Page { Body = new byte[4000] };
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;) {
                string[] words = line.Split(' ');
                commands[words[0]](int.Parse(words[1]));
                Console.WriteLine("done");
            }
        }
    }
}
