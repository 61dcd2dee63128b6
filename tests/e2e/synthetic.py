"""Recordings made to order, for tests of reports that need to know every figure beforehand."""
import json
import subprocess

from harness import ROOT, mprof

MANAGED, WRAPPER, TRAMPOLINE, NATIVE, KERNEL, MARKER = range(6)
ESTIMATED, IDLE, OPEN, REMAPPED, FINALIZED = 1, 2, 4, 8, 16
MS, SECOND = 10**6, 10**9
START = 1_700_000_000 * SECOND

HOSTILE = ['Quote"s:\'M\' ()', "</script><script>alert(1)</script>", "semi;colon", "Größe:測定 ()",
           "\x1b[2J\x1b]0;title\x07", "two\nlines", "\x9b31m\u202eevil", "ends in 12", "a&b]]>\\"]


def frame(name, module=None, **more):
    """A frame whose kind follows from its spelling; `name_[k]` is the kernel's."""
    kind = (WRAPPER if name.startswith("(wrapper") else
            TRAMPOLINE if name.startswith("[trampoline") else
            MARKER if name.startswith("[") else
            KERNEL if name.endswith("_[k]") else
            MANAGED if ":" in name else NATIVE)
    made = {"kind": kind, "name": name.removesuffix("_[k]"), "module": module, **more}
    if kind == MANAGED:
        owner = name.split(":")[0]
        made |= {"class": owner, "namespace": owner.rpartition(".")[0],
                 "module": module or ("mscorlib" if owner.startswith("System.") else "app")}
    return made


class Recording:
    """One process with the threads Main (1) and Worker (2), unless told otherwise."""

    def __init__(self, **info):
        self.data = {"host": "web1", "start": START, "duration": 10 * SECOND, "frequency": 100,
                     "processes": [{"pid": 100, "name": "app"}],
                     "threads": [{"process": 1, "tid": 100, "name": "Main"},
                                 {"process": 1, "tid": 101, "name": "Worker"}],
                     "samples": [], **info}

    def add(self, event, stack=(), value=1, times=1, time=0, step=10 * MS, **fields):
        """Adds `times` samples, `step` apart. A stack is names or frames, from the root."""
        stacks = {"stack": stack, "peer_stack": fields.pop("peer_stack", ())}
        for key, frames in stacks.items():
            stacks[key] = [frame(each) if isinstance(each, str) else each for each in frames]
        for index in range(times):
            self.data["samples"].append({"event": event, "value": value, "count": 1, "thread": 1,
                                         "time": time + index * step, **stacks, **fields})
        return self

    def save(self, path="test.mprof"):
        with open(path, "wb") as file:
            subprocess.run(ROOT / "build/tools/make_recording", stdout=file, check=True,
                           input=json.dumps(self.data).encode())
        return path


def summary(*arguments, command="report"):
    return json.loads(mprof(command, *arguments, "--format", "json").stdout)


def by_name(rows, key="value"):
    return {row["name"]: row[key] for row in rows}


MAIN, SERVE = "Shop.App:Main ()", "Shop.Web.Server:Serve (int,string)"
PRICE, RENDER = "Shop.Cart:Price ()", "Shop.Web.Page:Render ()"


def shop(**info):
    """A recording with every default event, and figures that are easy to add up."""
    made = Recording(**info)
    main = ["main", MAIN]
    price = frame(PRICE, "cart", file="/src/Cart.cs", line=12)
    made.add("cpu", [*main, SERVE, price], times=300)
    made.add("cpu", [*main, SERVE, price | {"line": 20}], times=100, time=3 * SECOND)
    made.add("cpu", [*main, SERVE, RENDER, "(wrapper managed-to-native) Io:Write ()",
                     frame("write", "libc.so.6"), "copy_page_[k]"], times=250, time=4 * SECOND)
    made.add("cpu", [*main, SERVE, "[trampoline imt] IShape:Area ()"], times=50, time=7 * SECOND)
    made.add("cpu", ["start_thread", RENDER, RENDER, RENDER], times=300, thread=2)
    refill = ["(wrapper alloc) object:AllocVector (intptr,intptr)", "mono_gc_alloc_vector"]
    made.add("alloc", [*main, SERVE, RENDER, *refill], 3 << 20, 10, label="System.Byte[]",
             count=1000, flags=ESTIMATED)
    made.add("alloc", [*main, SERVE, price, *refill], 1 << 20, 10, label="Shop.Item", count=500,
             flags=ESTIMATED, time=5 * SECOND)
    enter = ["System.Threading.Monitor:Enter (object)", "mono_monitor_enter"]
    for index, wait in enumerate((2 * MS, 30 * MS, 8 * MS)):
        made.add("lock", [*main, SERVE, *enter], wait, label="Shop.Stock", peer_thread=2,
                 peer_stack=["start_thread", RENDER], time=index * SECOND)
    for index in range(99):
        made.add("gc", (), (index + 1) * MS // 10, label="nursery", time=index * 50 * MS, extra=500)
    made.add("gc", (), 200 * MS, label="major", time=8 * SECOND)
    made.add("jit", [SERVE], 7 * MS, extra=900).add("jit", [price], 2 * MS, extra=100, time=MS)
    return made.add("exception", [*main, SERVE, price], times=7, label="System.FormatException")


def hostile():
    """Every name that a target controls is an awkward one."""
    made = Recording(host=HOSTILE[4], notices=HOSTILE,
                     processes=[{"pid": 1, "name": HOSTILE[1], "command": HOSTILE[4]}],
                     threads=[{"process": 1, "tid": 1 + index, "name": name}
                              for index, name in enumerate(HOSTILE)])
    for index, name in enumerate(HOSTILE):
        stack = [frame(MAIN, name), frame(name, name, file=name, line=1) | {"kind": NATIVE}]
        fields = {"thread": index + 1, "peer_thread": 1, "peer_stack": stack, "detail": name}
        for event in ("cpu", "jit", "calls", "coverage"):
            made.add(event, stack, thread=index + 1)
        for event in ("alloc", "lock", "gc", "exception", "wall", "file", "path", "inversion"):
            made.add(event, stack, 1000, label=name, **fields)
    return made
