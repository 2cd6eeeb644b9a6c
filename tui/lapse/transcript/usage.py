"""The tokens that requests were billed for, in one form for all providers."""

from msgspec import Struct


class Usage(Struct, frozen=True, array_like=True, gc=False):
    uncached: int = 0
    """Input that was neither read from the cache nor written to it."""
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0
    """Reasoning included."""
    cache_write_1h: int = 0
    """Of the cache writes, those that last an hour, and cost more."""

    @classmethod
    def from_total(cls, input_tokens: int, cache_read: int, cache_write: int, output: int) -> "Usage":
        """For a provider whose count of the input includes what was cached."""
        cache_read = min(cache_read, input_tokens)
        cache_write = min(cache_write, input_tokens - cache_read)
        return cls(input_tokens - cache_read - cache_write, cache_read, cache_write, output)

    @property
    def input(self) -> int:
        return self.uncached + self.cache_read + self.cache_write

    def __bool__(self) -> bool:
        return bool(self.uncached or self.cache_read or self.cache_write or self.output)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.uncached + other.uncached,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.cache_write_1h + other.cache_write_1h,
        )


NO_USAGE = Usage()


class SideRequest(Struct, frozen=True):
    """Billed tokens that belong to no one turn, such as the summariser's."""

    usage: Usage
    model: str = ""
    time: str = ""
    response_id: str = ""
    covers_turns: bool = False
    """It is a total for a run, in a log that does not count each turn in full."""
