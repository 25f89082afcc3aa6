"""The threads that fetch records take turns.

Python runs one thread at a time anyway. When hundreds have work to do, they queue here and not for
the interpreter, so that a call with nothing to fetch is not held up behind them.
"""

import threading

_working = threading.Lock()


class Turn:
    """One thread's place. It must be given up before the thread waits for anything."""

    def __init__(self) -> None:
        self._is_held = False

    def take(self, seconds: float) -> None:
        """Waits for the turn, and goes on without it after this long."""
        if not self._is_held:
            self._is_held = _working.acquire(timeout=max(seconds, 0))

    def give_up(self) -> None:
        if self._is_held:
            self._is_held = False
            _working.release()
