"""Loads a library, runs the statement given, prints its `spin` function's address, and waits."""
import ctypes
import os
import sys

library = ctypes.CDLL(sys.argv[1])
exec(sys.argv[2], {"os": os})
print("ready")
print(ctypes.c_void_p.in_dll(library, "spin").value, flush=True)
sys.stdin.read()
