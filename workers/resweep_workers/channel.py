"""Python objects over a pipe, pickled as a stream of small chunks.

`Connection.send` builds each message whole on both sides, which takes several times as long for
the tens of megabytes that a slice's training states can fill.
"""

import io
import pickle
from collections.abc import Callable
from typing import Any

_CHUNK_BYTES = 256 << 10


class Channel:
    """One end of a pipe between two of resweep's own processes, for one thread at a time."""

    def __init__(self, send_bytes: Callable[[Any], None], recv_bytes: Callable[[], bytes]) -> None:
        self._stream = _ChunkStream(send_bytes, recv_bytes)
        self._reader = io.BufferedReader(self._stream)

    def send(self, message: object) -> None:
        pickle.dump(message, self._stream, pickle.HIGHEST_PROTOCOL)

    def receive(self) -> Any:
        return pickle.load(self._reader)


class _ChunkStream(io.RawIOBase):
    def __init__(self, send_bytes: Callable[[Any], None], recv_bytes: Callable[[], bytes]) -> None:
        self._send_bytes, self._recv_bytes = send_bytes, recv_bytes
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        unread = self._unread or memoryview(self._recv_bytes())
        size = min(len(buffer), len(unread))
        buffer[:size], self._unread = unread[:size], unread[size:]
        return size

    def write(self, content: Any) -> int:
        view = pickle.PickleBuffer(content).raw()
        for start in range(0, len(view), _CHUNK_BYTES):
            self._send_bytes(view[start : start + _CHUNK_BYTES])
        return len(view)
