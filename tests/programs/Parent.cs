// Starts two copies of a command, and waits for them.
using System.Diagnostics;
using System.Linq;

class Parent
{
    static void Main(string[] command)
    {
        var start = new ProcessStartInfo(command[0], string.Join(" ", command.Skip(1)));
        start.UseShellExecute = false;
        foreach (var child in new[] { Process.Start(start), Process.Start(start) })
            child.WaitForExit();
    }
}
