"""A proxy on loopback that makes a server on loopback seem far away, and counts round trips."""

import select
import socket
import threading
import time
from collections import deque
from contextlib import suppress


class SlowLink:
    """Holds each of the server's answers back for `seconds`.

    `round_trips` counts the times that a client spoke after it had heard from the server.
    """

    def __init__(self, port, seconds):
        self.seconds, self.round_trips = seconds, 0
        self._target = port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._peers, self._clients, self._answered = {}, set(), set()
        self._held = deque()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._forward)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        for end in (self._listener, *self._peers):
            end.close()

    def url(self, direct):
        return direct.replace(f":{self._target}/", f":{self.port}/")

    def _forward(self):
        while not self._done.is_set():
            wait = max(self._held[0][0] - time.monotonic(), 0) if self._held else 0.02
            for source in select.select([self._listener, *self._peers], [], [], wait)[0]:
                if source is self._listener:
                    self._accept()
                elif source in self._peers:
                    self._receive(source)
            while self._held and self._held[0][0] <= time.monotonic():
                _, client, data = self._held.popleft()
                self._answered.add(client)
                with suppress(OSError):
                    client.sendall(data)

    def _accept(self):
        client = self._listener.accept()[0]
        server = socket.create_connection(("127.0.0.1", self._target))
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._clients.add(client)
        self._peers.update({client: server, server: client})

    def _receive(self, source):
        peer, data = self._peers[source], b""
        with suppress(OSError):
            data = source.recv(2**20)
        if not data:
            for end in (source, peer):
                del self._peers[end]
                end.close()
        elif source in self._clients:
            self.round_trips += source in self._answered
            self._answered.discard(source)
            with suppress(OSError):
                peer.sendall(data)
        else:
            self._held.append((time.monotonic() + self.seconds, peer, data))
