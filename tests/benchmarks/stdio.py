"""A minimal MCP client, so that a measurement is the server's and not a client library's."""

import json
import os
import subprocess
import time

import psutil


class StdioServer:
    """Starts a server on a store. `handshake` is the seconds from the start to its first answer."""

    def __init__(self, command, store, cwd=None):
        started = time.perf_counter()
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=cwd,
            env={**os.environ, "MEMORY_FILE_PATH": str(store)},
        )
        self._id = 0
        client = {"name": "benchmark", "version": "0"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.handshake = time.perf_counter() - started
        self._send({"method": "notifications/initialized"})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def _send(self, message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _ask(self, method, **params):
        self._id += 1
        started = time.perf_counter()
        self._send({"id": self._id, "method": method, "params": params})
        line = self._process.stdout.readline()
        self.seconds = time.perf_counter() - started
        return json.loads(line)["result"]

    def call(self, tool, **arguments):
        """The answer's text. `seconds` then holds the time until its last byte."""
        result = self._ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]

    def times_ms(self, tool, calls):
        times = []
        for arguments in calls:
            self.call(tool, **arguments)
            times.append(self.seconds * 1000)
        return times

    def peak_mb(self):
        """The most that the process has had resident; on macOS, what it has now."""
        if psutil.LINUX:
            with open(f"/proc/{self._process.pid}/status") as status:  # noqa: PTH123
                return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024
        memory = psutil.Process(self._process.pid).memory_info()
        return getattr(memory, "peak_wset", memory.rss) / 2**20
