"""Every stub that Mono writes has a kind and a detail, from any address inside it."""
import collections
import re

import pytest

import code_maps
import runtimes
from harness import compile_program, folded, mprof, weight

EXPECTED = [
    r"\[trampoline specific\] Trampolines:NeverCalled \(int\)",
    r"\[trampoline specific\] vtable slot \d+",
    r"\[trampoline specific\] imt slot -\d+",
    r"\[trampoline jump\] Trampolines:OnlyPointedTo \(\)",
    r"\[trampoline imt\] IWide:M\d+ \(\) \| IWide:M\d+ \(\)",
    r"\[trampoline imt\] Shared`1<string>:Convert<System.Uri> \(\)",
    r"\[trampoline unbox\] Square:Area \(\)",
    r"\[trampoline rgctx\] Shared`1<T_REF>:Make \(\)",
    r"\[trampoline rgctx\] fetch class slot \d+",
    r"\[trampoline rgctx\] fill class slot \d+",
    r"\[trampoline delegate\] System.Func`1<object>:Invoke \(\) for Shared`1<string>:Make \(\)",
    r"\[trampoline delegate\] invoke with target",
    r"\[trampoline generic\] jit",
    r"\[trampoline exception\] throw_exception",
    r"\[trampoline exception\] restore_context",
    r"\[trampoline exception\] call_filter",
]


@pytest.fixture
def process(runtime, start):
    process = start(runtime.mono, "--jitmap", compile_program("Trampolines"))
    yield process
    code_maps.default_path(process.pid).unlink(missing_ok=True)


def stubs_of(process):
    return {address: (size, name) for address, (size, name) in code_maps.ours(process).items()
            if name.startswith("[trampoline ")}


@runtimes.on(*runtimes.ALL)
def test_each_kind_is_seen_with_its_detail(runtime, process):
    names = [name for _, name in stubs_of(process).values()]
    assert [pattern for pattern in EXPECTED
            if not any(re.fullmatch(pattern, name) for name in names)] == []
    # The runtime may never have read the signature of a method that it has not compiled.
    vague = r"trampoline other|\?(?!\)$)|^\S+ \S+$"
    assert [name for name in names if re.search(vague, name)] == []


@runtimes.on(*runtimes.ALL)
def test_every_stub_that_mono_lists_has_the_same_bounds(process):
    stubs = stubs_of(process)
    # What lies above 4 GB is the PLT of an AOT image.
    listed = {address: size for address, (size, name) in code_maps.take_map(process).items()
              if ":" not in name and address < 1 << 32}
    assert len(listed) > 30
    assert {address: stubs.get(address, [None])[0] for address in listed} == listed


@runtimes.on(*runtimes.ALL)
def test_a_stub_is_known_from_any_address_in_it(process):
    stubs = stubs_of(process)
    inside = [(address, pc) for address, (size, _) in stubs.items()
              for pc in range(address, address + min(size, 64))]
    answers = code_maps.ask("stubs", process, [pc for _, pc in inside])
    for (address, _), answer in zip(inside, answers, strict=True):
        size, name = stubs[address]
        # The tool does not look into AOT images for the target's name.
        assert f"{address:x} {size:x} {name}".startswith(answer)


@runtimes.on(*runtimes.ALL)
def test_no_method_is_taken_for_a_stub(process):
    methods = [address + size // 2 for address, (size, name) in
               code_maps.take_map(process).items() if ":" in name]
    assert set(code_maps.ask("stubs", process, methods)) == {"0 0 -"}


@runtimes.on(*runtimes.ALL)
def test_each_interface_method_is_in_one_thunk_at_most(process):
    thunks = {name for _, name in stubs_of(process).values() if "IWide:" in name}
    seen = collections.Counter(method for name in thunks for method in re.findall(r"M\d+", name))
    # Of the 40 methods, no more than 18 can have one of the 19 slots to themselves.
    assert len(seen) >= 22 and set(seen.values()) == {1}
    assert all(" | " in name for name in thunks)


def test_a_far_call_thunk_names_its_target(runtime, start):
    stubs = stubs_of(start(runtime.mono, compile_program("FarCall")))
    assert (14, "[trampoline thunk] FarCall:Target ()") in stubs.values()


@runtimes.on(*runtimes.ALL)
def test_a_hot_thunk_shows_in_a_profile_under_its_caller(runtime):
    mprof("record", "-q", "-e", "cpu", "-F", "999", "-o", "hot.mprof", "--", runtime.mono,
          compile_program("Trampolines"), "hot")
    stacks = folded("hot.mprof")
    in_thunks = {stack: n for stack, n in stacks.items() if "[trampoline imt] I" in stack[-1]}
    assert sum(in_thunks.values()) > 0.05 * weight(stacks, "Trampolines:CallEach") > 0
    assert {stack[-2] for stack in in_thunks} == {"Trampolines:CallEach (IWide)_[j]"}
