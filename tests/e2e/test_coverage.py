"""`record -e coverage` lists the methods that ran, as Mono's own coverage profiler does."""
import pathlib
import re
from xml.etree import ElementTree

import runtimes
from harness import compile_program, mprof, run, summary

NEVER_RAN = ["Shop.Box`1:Drop", "Shop.Called:.ctor", "Shop.Circle:.ctor", "Shop.Circle:Area",
             "Shop.Shape:Name"]


def lcov_methods(recording):
    """Each method's name without its class and arguments, and whether it ran."""
    text = mprof("report", recording, "--format", "lcov").stdout
    return sorted((name, ran == "1") for ran, name in re.findall(r"FNDA:(\d),\S+?:(\S+) \(", text))


def never_ran(recording):
    missed = summary(recording, "-e", "coverage")["coverage"]["missed"]
    return {row["name"].split(" ")[0] for row in missed}


@runtimes.on(*runtimes.WITH_EVENTS)
def test_inlined_and_generic_methods_count_as_run(runtime):
    mprof("record", "-e", "coverage", "-o", "r.mprof", "--", runtime.mono,
          compile_program("Called", "-debug"))
    missed = never_ran("r.mprof")
    written = {name for name in missed if "<Main>" not in name and "<Squares>" not in name}
    assert written == set(NEVER_RAN)
    assert "may be listed" not in mprof("report", "r.mprof").stdout


def test_it_agrees_with_monos_coverage_profiler(runtime):
    program = compile_program("Called", "-debug")
    # Mono's profiler can corrupt its own heap when it also instruments the class library.
    pathlib.Path("filter").write_text("+[Called]\n")
    run(runtime.mono, "--debug", "--profile=coverage:output=mono.xml,covfilter-file=filter",
        program)
    ran = {}  # Mono lists each instantiation of a method apart
    for method in ElementTree.parse("mono.xml").iter("method"):
        if method.get("assembly") == "Called" and len(method):
            key = method.get("class"), method.get("name").split(" ")[0]
            ran[key] = ran.get(key) or any(line.get("counter") != "0" for line in method)
    truth = sorted((name, did) for (_, name), did in ran.items())
    mprof("record", "-e", "coverage", "-o", "r.mprof", "--", runtime.mono, program)
    assert len(truth) > 12
    assert lcov_methods("r.mprof") == truth

    mprof("report", "r.mprof", "--format", "lcov", "-o", "r.info")
    run("genhtml", "-q", "-o", "html", "r.info")
    assert "Called.cs" in "".join(page.read_text() for page in pathlib.Path("html").rglob("*.html"))


def test_attached_it_knows_what_ran_before_and_says_what_it_may_miss(runtime, start):
    program = start(runtime.mono, compile_program("Called", "-debug"))
    mprof("record", "-e", "coverage", "-d", 0.2, "-o", "r.mprof", "--pid", program.pid)
    missed = never_ran("r.mprof")
    assert missed >= set(NEVER_RAN) and "Shop.Called:Often" not in missed
    assert "inlined or compiled ahead of time" in mprof("report", "r.mprof").stdout
