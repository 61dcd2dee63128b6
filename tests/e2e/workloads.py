"""Real programs to profile: compilers on a generated body of code, and a web server under load."""
import pathlib
import random
import socket
import time
import urllib.request

from harness import compile_program, run

CECIL = "/usr/lib/mono/gac/Mono.Cecil/0.11.0.0__0738eb9f132ed756/Mono.Cecil.dll"

CLASS = """
namespace Generated.Part{part} {{
    public class Type{n}<T> : IComparable<Type{n}<T>> where T : class {{
        readonly Dictionary<string, List<T>> items = new Dictionary<string, List<T>>();
        public int Weight {{ get; set; }}
        public int CompareTo(Type{n}<T> other) {{ return Weight.CompareTo(other.Weight); }}
        public IEnumerable<T> Walk(Func<T, bool> wanted) {{
            foreach (var list in items.Values)
                foreach (var item in list.Where(wanted).Take({a}))
                    yield return item;
        }}
        public string Describe(int[] numbers) {{
            var query = from x in numbers where x % {a} == {b} orderby x
                        group x by x / {c} into g select new {{ g.Key, Sum = g.Sum() }};
            try {{
                switch (numbers.Length) {{
                case 0: return "none of {n}";
                case {c}: return new Part{other_part}.Type{other}<string>().Describe(numbers);
                default: return string.Join(",", query.Select(q => q.Key + "=" + q.Sum));
                }}
            }} catch (OverflowException) {{
                return null;
            }} finally {{
                Weight += {b};
            }}
        }}
    }}
}}
"""

PAGE = """<%@ Page Language="C#" %>
<%@ Import Namespace="System.Linq" %>
<html><body><table>
<% foreach (var row in Enumerable.Range(0, 200).Select(i => new { i, Text = "row <" + i + ">" })
                                 .OrderBy(r => r.Text)) { %>
<tr><td><%= row.i %></td><td><%= Server.HtmlEncode(row.Text) %></td></tr>
<% } %>
</table></body></html>
"""


def write_source(path, classes, seed=1):
    """About 28 lines of C# for each class."""
    dice = random.Random(seed)
    parts = ["using System;\nusing System.Collections.Generic;\nusing System.Linq;\n"]
    for n in range(classes):
        other = dice.randrange(classes)
        parts.append(CLASS.format(n=n, part=n // 50, other=other, other_part=other // 50,
                                  a=dice.randint(2, 99), b=dice.randint(0, 9),
                                  c=dice.randint(1, 99)))
    pathlib.Path(path).write_text("".join(parts))
    return path


def mcs(runtime, source):
    return [runtime.mono, runtime.prefix / "lib/mono/4.5/mcs.exe", "-t:library", "-out:mcs.dll",
            source]


def csc(runtime, source):
    return [runtime.mono, runtime.prefix / "lib/mono/4.5/csc.exe", "-nologo", "-t:library",
            "-out:csc.dll", source]


def xsp4(runtime, folder):
    """Gives the command of a server on a free loopback port, and the address of its page."""
    folder = pathlib.Path(folder)
    folder.mkdir(exist_ok=True)
    (folder / "index.aspx").write_text(PAGE)
    repair = compile_program("RepairXsp", f"-r:{CECIL}")
    server = repair.with_name("xsp4.exe")
    run("mono", repair, "/usr/lib/mono/4.5/xsp4.exe", server)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    return (["env", f"MONO_PATH={server.parent}", runtime.mono, server, "--nonstop", "--address",
             "127.0.0.1", "--port", port, "--applications", f"/:{folder.resolve()}"],
            f"http://127.0.0.1:{port}/index.aspx")


def await_page(url, seconds=30):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + seconds
    while True:
        try:
            with direct.open(url, timeout=seconds) as reply:
                assert b"row &lt;199&gt;" in reply.read()
                return
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def load(url, seconds):
    return ["wrk", "-t1", "-c4", f"-d{seconds}s", url]
