"""What a huge paste, pipe or list of tools costs: `python -m tests.benchmarks.huge_input`. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.launch import OURS, started, wait_for
from tests.support.mcp_server import entry
from tests.support.model_server import ModelServer

PLAIN = b"tests/test_cart.py::test_total PASSED in 0.25 s  \r"
COLOURED = b"tests/test_cart.py::test_a \x1b[32mPASSED\x1b[0m 0.25 s \r"


def megabytes(line, count):
    return line * (count * 1_000_000 // len(line))


def report(name, began, peak_kilobytes):
    print(f"{name:<34} {time.perf_counter() - began:5.2f} s, {peak_kilobytes / 1000:4.0f} MB at most")


def paste(arguments, home, *steps):
    """Each step is a name, the bytes to send, and those that the screen then shows."""
    with started(arguments, home) as (terminal, process), open(terminal, "wb", closefd=False) as keyboard:
        wait_for(terminal, b"sk anything")
        os.write(terminal, b"/hel")
        wait_for(terminal, b"/help")
        os.write(terminal, b"\x15")
        for name, data, outcome in steps:
            began = time.perf_counter()
            keyboard.write(data)
            keyboard.flush()
            wait_for(terminal, outcome)
            status = Path(f"/proc/{process.pid}/status").read_text()
            report(name, began, int(status.partition("VmHWM:")[2].split()[0]))


def command(name, arguments, home, outcome, stdin=subprocess.DEVNULL):
    began = time.perf_counter()
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    pipes = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-Pc", *arguments], env=environment, cwd=home, **pipes) as process:
        if outcome not in (output := process.stdout.read()):
            sys.exit(f"{name}: {output}")
        report(name, began, os.wait4(process.pid, 0)[2].ru_maxrss)


def main():
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        home = Path(folder)
        ours = [OURS, "--base-url", server.url, "--model", "scripted"]
        (home / "log").write_bytes(megabytes(PLAIN, 19))
        with open(home / "log") as log:
            command("19 MB piped, to its refusal", [*ours, "-p", "Review"], home, b"needs about", log)
        (home / ".mcp.json").write_text(json.dumps({"s": entry(endless="tools/list", generate=100)}))
        command("Endless pages of tools", [OURS, "mcp", "--trust"], home, b"over the limit")
        (home / ".mcp.json").unlink()
        for name, line, count, outcome in (
            ("A paste of 5 MB", PLAIN, 5, b"ctrl+g to edit"),
            ("The same with colour codes", COLOURED, 5, b"ctrl+g to edit"),
            ("A paste of 100 MB, to its refusal", PLAIN, 100, b"10,000,000"),
        ):
            pasting = (name, b"\x1b[200~" + megabytes(line, count) + b"\x1b[201~", outcome)
            sending = [("  Enter, to its refusal", b"\r", b"needs about")] * (count == 5)
            paste(ours, home, pasting, *sending)


if __name__ == "__main__":
    main()
