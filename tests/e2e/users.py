"""Users who need no account, for tests of who may make the profiler open what."""
import os

TARGET_USER, OTHER_USER = 60001, 60002


def link(target, path, owner):
    os.symlink(target, path)
    os.lchown(path, owner, owner)
