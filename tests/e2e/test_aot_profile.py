"""Profiles of applications that were compiled ahead of time."""
import re

import pytest

import runtimes
from aot_images import RUN_IMAGES, compile_application
from harness import folded, mprof, weight

MAIN = "Early.Program:Main (string[])_[j]"
REPEAT = "Early.Program:Repeat (System.Action`1<int>)_[j]"
BURN = "Early.Program:Burn (int)_[j]"
NO_STACK = ("[unknown]",)  # a sample with no frames at all

# Calls that the program makes, each as neighbouring frames.
CALLS = [
    ["Early.Program:Generics (int)",
     "Early.Box`1<T_REF>:Work (T_REF,System.Collections.Generic.List`1<T_REF[]>)"],
    ["Early.Program:Generics (int)", "Early.Box`1/Lid<T_REF>:Lift (T_REF)"],
    ["Early.Program:Interfaces (int)", "Early.Square:Area (int)"],
    ["Early.Program:Library (int)", "Early.Program:Guarded (int)"],
    ["(wrapper delegate-invoke) System.Func`2<string, long>:invoke_TResult_T (string)",
     "(wrapper synchronized) Early.Program:Locked (string)", "Early.Program:Locked (string)"],
    ["(wrapper native-to-managed) Early.Program:Compare (intptr,intptr)",
     "Early.Program:Compare (intptr,intptr)"],
]


def profile(application, milliseconds):
    mprof("record", "-q", "-e", "cpu", "-F", 1999, "-o", "aot.mprof", "--", *application.command,
          milliseconds, env=application.environment)
    return folded("aot.mprof")


def badly_named(stacks):
    """Frames with no name, or with only an image's flattened symbol."""
    pattern = r"\[unknown|\[trampoline other|(Early|System|wrapper|plt)_|.*\.(dll|exe)\.so\+"
    return {frame for stack in stacks if stack != NO_STACK
            for frame in stack if re.match(pattern, frame)}


@pytest.mark.timing
@runtimes.on(*RUN_IMAGES)
@pytest.mark.parametrize("mode", ["normal", "full"])
def test_stacks_are_whole_and_named(runtime, mode):
    stacks = profile(compile_application(runtime, mode), 400)
    assert badly_named(stacks) == set(), [stack for stack in stacks if badly_named([stack])]
    broken = weight(stacks, "[broken") + weight(stacks, "[truncated") + stacks[NO_STACK]
    assert broken <= 0.005 * sum(stacks.values())

    burning = [";".join(stack) for stack in stacks if BURN in stack]
    assert all(f"{MAIN};{REPEAT};" in stack or ":Descend<" in stack for stack in burning)
    for call in CALLS:
        frames = "".join(f"{frame}_[j];" for frame in call) + BURN
        assert any(frames in stack for stack in burning), call


@pytest.mark.timing
@runtimes.on(*RUN_IMAGES)
def test_stubs_of_a_full_image_say_where_they_lead(runtime):
    application = compile_application(runtime, "full")
    expected = [r".*\[trampoline unbox\] Early.Dot:",
                r"\[trampoline imt\] .*Early.IShape:Pick<string> ",
                r"\[trampoline rgctx\] .*Early.Dot:Pick<T_REF> "]
    callees = set()

    def unseen():
        return [each for each in expected if not any(re.match(each, name) for name in callees)]

    # A stub is a few instructions. In some address layouts, the CPU is never interrupted in one.
    for _ in range(6):
        if unseen():
            callees |= {stack[-1] for stack in profile(application, 400)
                        if stack[-2:-1] == ("Early.Program:Stubs (int)_[j]",)}
    assert not unseen()
    unboxed = {name.partition("[trampoline unbox]")[2] for name in callees if "unbox" in name}
    assert unboxed <= {" Early.Dot:Area (int)", " Early.Dot:Pick<T_REF> (T_REF,T_REF)"}


@runtimes.on(*RUN_IMAGES)
@pytest.mark.parametrize("mode", ["normal", "full"])
def test_frames_of_a_program_that_ends_at_once_are_named(runtime, mode):
    assert badly_named(profile(compile_application(runtime, mode), 0)) == set()
