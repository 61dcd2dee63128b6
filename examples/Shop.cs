// A small web shop with four faults for a profile to find. Its argument is the seconds to run.
//
//   time         Catalogue.Search computes an edit distance to every product
//   allocation   Receipt.Render builds a string by appending to it
//   lock         Stock.Reserve writes its journal while it holds the lock
//   exceptions   Order.ParseQuantity uses them to spot bad input
using System;
using System.Diagnostics;
using System.Linq;
using System.Threading;

static class Catalogue
{
    static readonly string[] Products = (
        from colour in new[] { "red", "green", "blue", "black", "white", "yellow" }
        from material in new[] { "wooden", "steel", "woollen", "glass", "paper" }
        from thing in new[] { "kettle", "lantern", "blanket", "bicycle", "teapot", "ladder" }
        select $"{colour} {material} {thing}").ToArray();

    static int EditDistance(string a, string b, int[] row)
    {
        for (int j = 0; j <= b.Length; j++)
            row[j] = j;
        for (int i = 1; i <= a.Length; i++) {
            int diagonal = row[0]++;
            for (int j = 1; j <= b.Length; j++) {
                int replace = diagonal + (a[i - 1] == b[j - 1] ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.Min(replace, Math.Min(row[j], row[j - 1]) + 1);
            }
        }
        return row[b.Length];
    }

    public static string Search(string query)
    {
        var row = new int[query.Length + 1];
        return Products.OrderBy(product => EditDistance(product, query, row)).First();
    }
}

class Stock
{
    long reserved;

    public void Reserve(int quantity)
    {
        lock (this) {
            reserved += quantity;
            Thread.Sleep(1); // stands for a write to a slow disk
        }
    }
}

static class Receipt
{
    public static string Render(string product, int quantity)
    {
        string text = "";
        for (int item = 1; item <= quantity; item++)
            text += $"{item}. {product}\n";
        return text;
    }
}

static class Order
{
    public static int ParseQuantity(string text)
    {
        try {
            return int.Parse(text);
        } catch (FormatException) {
            return 1;
        }
    }
}

static class Shop
{
    const int Clerks = 4;
    static readonly string[] Queries = { "red steal ketle", "blu glas lantern", "wolen blanket" };
    static readonly string[] Quantities = { "3", "40", "120", "two", "12" };
    static readonly Stock stock = new Stock();
    static int orders;

    static void TakeOrder()
    {
        int number = Interlocked.Increment(ref orders);
        string product = Catalogue.Search(Queries[number % Queries.Length]);
        int quantity = Order.ParseQuantity(Quantities[number % Quantities.Length]);
        stock.Reserve(quantity);
        Receipt.Render(product, quantity);
    }

    static void Main(string[] arguments)
    {
        double seconds = arguments.Length > 0 ? double.Parse(arguments[0]) : 3;
        var clock = Stopwatch.StartNew();
        var clerks = Enumerable.Range(1, Clerks).Select(number => new Thread(() => {
            while (clock.Elapsed.TotalSeconds < seconds)
                TakeOrder();
        }) { Name = $"Clerk {number}" }).ToList();
        clerks.ForEach(clerk => clerk.Start());
        clerks.ForEach(clerk => clerk.Join());
        Console.WriteLine($"The shop took {orders} orders in {seconds} s.");
    }
}
