// A plugin for PluginHost, built under several names.
public class Plugin
{
    static double sink;

    public static void Run(int turns)
    {
        for (int i = 1; i < turns; i++)
            sink += 1.0 / i;
    }
}
