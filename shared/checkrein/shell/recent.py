"""A cache that is bounded in bytes, and forgets what was written longest ago."""

from collections import OrderedDict

_ENTRY_BYTES = 400


class Recent[K, V]:
    def __init__(self, max_bytes: int) -> None:
        self._entries: OrderedDict[K, tuple[V, int]] = OrderedDict()
        self._max_bytes = self._free_bytes = max_bytes

    def get(self, key: K) -> V | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def put(self, key: K, value: V, size_bytes: int) -> None:
        self.discard(key)
        self._entries[key] = value, size_bytes + _ENTRY_BYTES
        self._free_bytes -= size_bytes + _ENTRY_BYTES
        while self._free_bytes < 0:
            self._free_bytes += self._entries.popitem(last=False)[1][1]

    def discard(self, key: K) -> None:
        if entry := self._entries.pop(key, None):
            self._free_bytes += entry[1]

    def clear(self) -> None:
        self._entries.clear()
        self._free_bytes = self._max_bytes
