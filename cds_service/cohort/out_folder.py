"""The folder that a run writes to. Files appear whole or not at all, and only for their owner."""

import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cds_service.cohort import spill
from cds_service.cohort.pipeline import Progress, quietly


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Makes it ready. In the block, being told to stop unwinds as Ctrl-C does, removing spills."""
    out.mkdir(0o700, parents=True, exist_ok=True)
    for left_by_a_killed_run in out.glob(f"{spill.PREFIX}*"):
        spill.remove(left_by_a_killed_run)
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP")):
                if signal.getsignal(number) is signal.SIG_DFL:  # under nohup it is ignored
                    signal.signal(number, lambda number, _: sys.exit(128 + number))
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def publish(
    out: Path,
    contents: Mapping[str, Iterable[bytes]],
    earlier: Iterable[str] = (),
    progress: Progress = quietly,
) -> None:
    """Writes every file, then removes the `earlier` ones, then moves the new in, each in order."""
    with spill.private_folder(out) as staging:
        for done, (name, parts) in enumerate(contents.items(), 1):
            (staging / name).touch(0o600)
            with (staging / name).open("wb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            progress("Writing", done, len(contents))
        for name in earlier:
            (out / name).unlink(missing_ok=True)
        for name in contents:
            (staging / name).replace(out / name)
