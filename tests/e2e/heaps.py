"""Takes heap snapshots, and reads them back."""
import collections
import dataclasses
import re

from harness import ROOT, mprof, run

Sample = collections.namedtuple("Sample", "objects bytes retained shared name path")


@dataclasses.dataclass
class Snapshot:
    samples: list
    figures: dict  # by group, then by name
    notices: list

    def of(self, name):
        return [sample for sample in self.samples if sample.name == name]

    def objects(self, name):
        return sum(sample.objects for sample in self.of(name))

    def paths(self, name):
        """The number of objects of a class at the end of each path."""
        counts = collections.Counter()
        for sample in self.of(name):
            counts[" > ".join(sample.path)] += sample.objects
        return dict(counts)


def read_snapshot(path):
    snapshot = Snapshot([], collections.defaultdict(dict), [])
    for line in run(ROOT / "build/tools/heap_samples", path).stdout.splitlines():
        kind, *fields = line.split("\t")
        if kind == "figure":
            snapshot.figures[fields[0]][fields[1]] = int(fields[2])
        elif kind == "notice":
            snapshot.notices.append(fields[0])
        else:
            snapshot.samples.append(Sample(*map(int, fields[:3]), bool(fields[3]), fields[4],
                                           tuple(fields[5:])))
    return snapshot


def take_snapshot(pid, *options, path="heap.mprof"):
    mprof("heap", "--pid", pid, "-o", path, "--quiet", *options)
    return read_snapshot(path)


def tell(process, line=""):
    """Sends a test program a line, and gives the first line of its answer."""
    process.stdin.write(line + "\n")
    process.stdin.flush()
    return process.stdout.readline().strip()


def heapshots(runtime, log):
    """Mono's own heap shots: for each, the number of objects of each class."""
    report = run(runtime.prefix / "bin/mprof-report", "--reports=heapshot", "--verbose", log).stdout
    row = re.compile(r"^\t +\d+ +(\d+) +\d+ (.+?)(?: \(bytes: .*\))?$", re.MULTILINE)
    shots = []
    for text in report.split("Heap shot ")[2:]:
        shots.append(collections.Counter())
        for count, name in row.findall(text):
            shots[-1][name] += int(count)
    return shots
