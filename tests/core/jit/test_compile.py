"""The cache, tried on a core of two small functions in two files."""

import os
import runpy
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import tracker.core
from tracker.core.jit import cache

CORE = Path(tracker.core.__file__).parent
CALLEE = """
from tracker.core.jit.compile import kernel

@kernel
def scaled(x: float) -> float:
    return {factor} * x
"""
CALLER = """
from tracker.core.jit.compile import entry
from tracker.core.jit.progress import on_compile
from tracker.core.deep.callee import scaled

@entry
def run(x):
    return scaled(x)

on_compile(lambda share: share == 0 and print("compiling"))
print(run(1.0))
"""
OVERRUN = """
import numpy as np
from tracker.core.jit.compile import entry, kernel
from tracker.core.jit.state import Floats

@kernel
def past_the_end(values: Floats) -> float:
    return values[len(values)]

@entry
def run(values):
    return past_the_end(values)

try:
    print(run(np.full(4, 7.0)[:3]))
except IndexError:
    print("caught")
"""


@pytest.fixture
def core(tmp_path):
    core = tmp_path / "tracker" / "core"
    (core / "deep").mkdir(parents=True)
    (core.parent / "__init__.py").touch()
    shutil.copytree(CORE.parent / "results", core.parent / "results")
    shutil.copy(CORE.parent / "settings.py", core.parent)
    (core / "__init__.py").touch()
    shutil.copytree(CORE / "jit", core / "jit", ignore=shutil.ignore_patterns("__pycache__"))
    (core / "deep" / "callee.py").write_text(CALLEE.format(factor=2))
    (core / "caller.py").write_text(CALLER)
    return core


def output(core, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", "import tracker.core.caller"]
    done = subprocess.run(
        command, cwd=core.parents[1], env=inherited | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_cache_is_used_until_a_callee_in_another_file_changes(core):
    assert output(core) == ["compiling", "2.0"]
    assert output(core) == ["2.0"]
    (core / "deep" / "callee.py").write_text(CALLEE.format(factor=3))
    assert output(core) == ["compiling", "3.0"]


def test_a_compile_tells_how_far_it_has_come(core):
    (core / "caller.py").write_text(CALLER.replace('share == 0 and print("compiling")', "print(share)"))
    assert output(core) == ["0.0", "0.5", "1.0", "None", "2.0"]


def test_it_runs_where_no_cache_can_be_written(core, tmp_path):
    # A file where each folder should be stops root too, as permissions would not.
    blocked = core / "__pycache__"
    blocked.touch()
    assert output(core, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["compiling", "2.0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_bounds_checks_reach_a_linked_kernel_though_the_cache_holds_it_without_them(core):
    (core / "caller.py").write_text(OVERRUN)
    assert output(core) == ["7.0"]
    assert output(core, NUMBA_BOUNDSCHECK="1") == ["caught"]
    assert output(core) == ["7.0"]


def test_an_edit_to_any_file_of_the_core_changes_the_cache_key(tmp_path):
    core = Path(shutil.copytree(CORE, tmp_path / "core", ignore=shutil.ignore_patterns("__pycache__")))
    digest = runpy.run_path(str(core / "jit" / "cache.py"))["key"].__wrapped__
    keys, sources = {digest()}, list(core.rglob("*.py"))
    for source in sources:
        source.write_text(source.read_text() + "\n")
        keys.add(digest())
    assert len(keys) == len(sources) + 1 > 10


@pytest.mark.parametrize("package", ["llvmlite", "numpy", "scipy"])
def test_an_upgrade_of_a_linked_library_changes_the_cache_key(monkeypatch, package):
    before, version = cache.key.__wrapped__(), metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "99.0" if name == package else version(name))
    assert cache.key.__wrapped__() != before


def test_a_damaged_cache_is_made_again(core):
    def hole(content):
        middle = content.index(b"ELF") + 64 if b"ELF" in content else len(content) // 2
        return content[:middle] + bytes(256) + content[middle + 256 :]

    output(core)
    for pattern, damage in [("*.nbi", lambda _: b""), ("*.nbc", lambda _: b""), ("*.nbc", hole)]:
        (path,) = core.rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert output(core) == ["compiling", "2.0"]
    assert output(core) == ["2.0"]
