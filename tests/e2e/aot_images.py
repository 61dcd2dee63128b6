"""Compiles tests/programs/AheadOfTime.cs ahead of time, and lists what an image holds."""
import collections
import dataclasses
import os
import pathlib
import shutil

import runtimes
from harness import ROOT, compile_program, run

# Debian's Boehm runtime compiles images, but fails an assertion of its own when it loads one.
RUN_IMAGES = [runtime for runtime in runtimes.ALL if runtime.collector == "sgen"]

METHOD, PLT, UNBOX, BLOCK_STUB, NAMED_STUB = range(1, 6)  # AotCodeKind

Code = collections.namedtuple("Code", "start end kind epilog ops assembly token il_offsets name")


@dataclasses.dataclass
class Application:
    command: list
    environment: dict
    program: pathlib.Path
    mscorlib: pathlib.Path


def image_of(assembly):
    return assembly.with_name(assembly.name + ".so")


def compile_application(runtime, mode):
    """`mode` is "normal" or "full"; the latter needs a full AOT copy of mscorlib as well."""
    folder = ROOT / "build/programs/aot" / runtime.name / mode
    folder.mkdir(parents=True, exist_ok=True)
    sources = [compile_program("AheadOfTime")]
    mscorlib = runtime.prefix / "lib/mono/4.5/mscorlib.dll"
    command, environment, option = [runtime.mono], dict(os.environ), "--aot"
    if mode == "full":
        sources.append(mscorlib)
        mscorlib = folder / mscorlib.name
        command.append("--full-aot")
        environment["MONO_PATH"] = str(folder)
        option = "--aot=full"
    for source in reversed(sources):
        copy = folder / source.name
        image = image_of(copy)
        if not image.exists() or image.stat().st_mtime < source.stat().st_mtime:
            shutil.copyfile(source, copy)
            run(runtime.mono, option, copy, env=environment)
    program = folder / sources[0].name
    return Application(command + [program], environment, program, mscorlib)


def list_code(image, *assemblies):
    """Each piece of code in the image, as symres/ sees it."""
    listed = []
    for line in run(ROOT / "build/tools/aot_list", image, *assemblies).stdout.splitlines():
        start, end, kind, epilog, ops, assembly, token, il_offsets, name = line.split("\t")
        listed.append(Code(int(start, 16), int(end, 16), int(kind), int(epilog),
                           bytes.fromhex(ops), assembly, int(token, 16), il_offsets, name))
    return listed
