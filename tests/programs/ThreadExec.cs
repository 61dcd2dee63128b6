// Becomes another program, from a thread that is not the main one.
using System.Linq;
using System.Runtime.InteropServices;
using System.Threading;

class ThreadExec
{
    [DllImport("libc")]
    static extern int execv(string path, string[] arguments);

    static void Main(string[] command)
    {
        var thread = new Thread(() => execv(command[0], command.Concat(new string[1]).ToArray()));
        thread.Start();
        thread.Join();
    }
}
