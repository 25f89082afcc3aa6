"""A cache whose hit costs one subscript, for what is looked up for every resource."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key", bound=str | None)
Answer = TypeVar("Answer")

LONGEST_KEY = 300


class Memo(dict[Key, Answer]):
    """It forgets everything when it is full, and never keeps a huge key."""

    def __init__(self, compute: Callable[[Key], Answer], most: int = 20_000) -> None:
        self._compute = compute
        self._most = most

    def __missing__(self, key: Key) -> Answer:
        answer = self._compute(key)
        if len(self) >= self._most:
            self.clear()
        if key is None or len(key) <= LONGEST_KEY:
            self[key] = answer
        return answer
