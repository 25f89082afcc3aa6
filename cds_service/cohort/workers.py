"""Where tasks run: in this process, in a pool of processes, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import TypeVar

SCHEDULER_SECONDS = 30
"""How long to wait for a scheduler, and for a worker whenever it has none."""
_SECONDS_BETWEEN_CHECKS = 2

Task = TypeVar("Task")
Result = TypeVar("Result")


class CohortError(Exception):
    """The run could not be done. The message is a plain cause."""


@dataclass(frozen=True)
class Workers:
    count: int = 1
    executor: Executor | None = None
    """None runs the tasks in this process."""
    check_alive: Callable[[], None] = lambda: None
    """Called while a result is awaited. It raises if nothing is left to produce one."""

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], ahead: int
    ) -> Iterator[Result]:
        """Results in the tasks' order, with at most `ahead` waiting to be collected."""
        if self.executor is None:
            yield from map(function, tasks)
            return
        waiting: deque[Future[Result]] = deque()
        for task in tasks:
            waiting.append(self.executor.submit(function, task))
            if len(waiting) > ahead:
                yield self._result(waiting.popleft())
        while waiting:
            yield self._result(waiting.popleft())

    def _result(self, future: Future[Result]) -> Result:
        while not (future.cancelled() or wait([future], _SECONDS_BETWEEN_CHECKS).done):
            self.check_alive()
        return future.result()


def available_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@contextmanager
def start_workers(count: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """Start a worker a core unless told. Call it before starting threads, since it may fork."""
    count = count or available_cores()
    if scheduler:
        with _cluster(scheduler) as workers:
            yield workers
    elif count == 1:
        yield Workers()
    else:
        pool = ProcessPoolExecutor(count, initializer=_follow_parent)
        try:
            pool.submit(int).result()
            yield Workers(count, pool)
        except BrokenExecutor:
            raise CohortError("a worker process was killed, perhaps for lack of memory.") from None
        finally:
            pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """The parent tidies up after Ctrl-C. If it is killed outright, no worker is left waiting."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise CohortError("--scheduler needs Dask: pip install '.[cluster]'") from None
    try:
        # A client that is given a malformed address hangs when it is closed.
        distributed.comm.get_address_host_port(address)
        client = distributed.Client(address, timeout=SCHEDULER_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CohortError(f"could not reach the scheduler at {address}: {error}") from None
    lost_touch = CohortError(f"lost touch with the scheduler at {address}.")

    def await_a_worker() -> None:
        try:
            client.wait_for_workers(1, timeout=SCHEDULER_SECONDS)
        except TimeoutError:
            raise CohortError(
                f"the scheduler at {address} has no workers, and none came in "
                f"{SCHEDULER_SECONDS} seconds."
            ) from None
        except (OSError, AttributeError):  # a client that has given up has no `scheduler`
            raise lost_touch from None

    with client:
        await_a_worker()
        try:
            threads = sum(client.nthreads().values())
            yield Workers(threads, client.get_executor(pure=False), await_a_worker)
        except CancelledError:
            raise lost_touch from None
        except distributed.KilledWorker:
            raise CohortError(
                "one task killed several workers, perhaps for lack of memory."
            ) from None
