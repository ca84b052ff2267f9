"""`main(argv)` in a fork of a process that has done the imports, which take most of a run's time.

The fork has its own environment, folder, pipes and signals, as a real start would.
"""

import itertools
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.support.preloaded"])
_WRITES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.symlink", "subprocess.Popen"}


def _run(words, folder, environment, pipes):
    from tui.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number, pipe in enumerate(pipes, 1):
        os.dup2(pipe.fileno(), number)
        pipe.close()
    sys.stdin, sys.stdout, sys.stderr = (open(n, mode, closefd=False) for n, mode in enumerate("rww"))  # noqa: SIM115
    sys.exit(main(words))


def _call(environment, last_step, function, arguments):
    os.environ.clear()
    os.environ.update(environment)
    steps = itertools.count(1)

    def count(event, details):
        writes = event in _WRITES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR))
        if writes and next(steps) == last_step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    function(*arguments)


def killed_at(step, function, *arguments):
    """Call a function in a fork that dies just before its `step`-th write. False if it got through."""
    process = _context.Process(target=_call, args=(dict(os.environ), step, function, arguments))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


class Forked:
    """The part of `subprocess.Popen` that the tests use. Its stdin is empty."""

    def __init__(self, words, folder):
        ours, theirs = zip(*(_context.Pipe(duplex=False) for _ in range(2)), strict=True)
        self._process = _context.Process(target=_run, args=(words, folder, dict(os.environ), theirs))
        self._process.start()
        self.stdout, self.stderr = (os.fdopen(os.dup(pipe.fileno())) for pipe in ours)
        for pipe in (*ours, *theirs):
            pipe.close()
        self.kill = self._process.kill

    def communicate(self, _input=None, timeout=None):
        with self.stdout, self.stderr, ThreadPoolExecutor(2) as pool:
            texts = pool.map(lambda stream: stream.read(), (self.stdout, self.stderr))
            self._process.join(timeout)
            self.kill()
            self.returncode = self._process.exitcode
            return tuple(texts)
