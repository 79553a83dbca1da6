"""Runs the command through tests/forking/main.cpp, which has its libraries loaded already."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile

idle = []


def as_list(*items):
    return b"".join(os.fsencode(item) + b"\0" for item in [str(len(items)), *items])


def start_server(program):
    """Without the thread that Arrow's allocator starts, which no child would inherit."""
    env = os.environ | {"JE_ARROW_MALLOC_CONF": "background_thread:false"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    return subprocess.Popen([program], env=env, **pipes)


def run(program, arguments, env, cwd, timeout):
    """As subprocess.run. Each server runs one command at a time, so threads get their own."""
    try:
        server = idle.pop()
    except IndexError:
        server = start_server(program)
    with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
        request = as_list(os.path.abspath(cwd or "."), out.name, err.name)
        request += as_list(*(f"{name}={value}" for name, value in env.items()))
        request += as_list("floodmark", *arguments)
        while request:
            request = request[server.stdin.write(request) :]
        child = int(server.stdout.readline())
        if not select.select([server.stdout], [], [], timeout)[0]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
            server.communicate()
            raise subprocess.TimeoutExpired(arguments, timeout, out.read(), err.read())
        status = os.waitstatus_to_exitcode(int(server.stdout.readline()))
        idle.append(server)
        return subprocess.CompletedProcess(arguments, status, out.read(), err.read())
