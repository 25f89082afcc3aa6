"""The folder that a run writes to.

One run uses it at a time. Files appear whole or not at all, only their owner can read them, and a
file that riskcards did not write is never replaced or removed.
"""

import fcntl
import os
import signal
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cds_service.cohort import spill
from cds_service.cohort.pipeline import quietly
from cds_service.cohort.source import Progress
from cds_service.cohort.workers import CohortError
from fhir_mapping.sources.earlier_results import RUN, earlier_run

_LOCK = ".riskcards-lock"
_MOVING = ".riskcards-moving"
"""Names our files while they are being moved, since there is then no run.json to name them."""


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder and keep other runs out of it. The system frees a killed run's lock."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    path = folder / _LOCK
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600)) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # A run that was just ending may have removed the file that we opened.
            is_held = os.path.samestat(os.fstat(file.fileno()), path.stat())
        except (BlockingIOError, FileNotFoundError):
            is_held = False
        if not is_held:
            raise CohortError(f"another run is using {folder}. Wait for it, or use another folder.")
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Lock the folder and clear what a killed run left. SIGTERM then unwinds as Ctrl-C does."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) is signal.SIG_DFL:  # under nohup it is ignored
                    signal.signal(number, lambda number, _: sys.exit(128 + number))
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        stack.enter_context(locked(out))
        for left_by_a_killed_run in out.glob(f"{spill.PREFIX}*"):
            spill.remove(left_by_a_killed_run)
        yield


def own_files(out: Path) -> set[str]:
    """Return the names, relative to `out`, of the files that the last `cohort` run wrote there."""
    run = earlier_run(out)
    names = set(run.file_names if run else ())
    with suppress(FileNotFoundError):
        names |= set((out / _MOVING).read_text("utf-8").splitlines())
    inside = out.resolve()
    return {name for name in names if (out / name).parent.resolve().is_relative_to(inside)}


def check_free(out: Path, names: Iterable[str], ours: Collection[str] | None = None) -> None:
    """Raise `CohortError` if writing these files would replace any that is not ours.

    Ours are those of the last `cohort` run, unless they are given.
    """
    ours = own_files(out) if ours is None else ours
    if taken := [name for name in names if name not in ours and os.path.lexists(out / name)]:
        raise CohortError(
            f"{out} holds {', '.join(taken)}, which no earlier run there lists as written by "
            "riskcards. Nothing was changed. Move what is in the way, or use another --out."
        )


def replace_results(
    out: Path,
    contents: Mapping[str, Iterable[bytes]],
    progress: Progress = quietly,
    when_ready: Callable[[], None] = lambda: None,
) -> None:
    """Replace the last run's files. `contents` ends with a run.json that lists them all.

    The earlier run.json goes first and the new one comes last, so that two runs never mix.
    `when_ready` is called once all are written, and before any is replaced.
    """
    with _staged(out, contents, progress) as staging:
        check_free(out, contents)
        when_ready()
        earlier = own_files(out)
        _write(staging / _MOVING, [f"{name}\n".encode() for name in {*earlier, *contents}])
        (staging / _MOVING).replace(out / _MOVING)
        for name in sorted(earlier, key=lambda name: name != RUN):
            (out / name).unlink(missing_ok=True)
        _move_in(staging, out, contents)
        (out / _MOVING).unlink()


def publish(out: Path, contents: Mapping[str, Iterable[bytes]], ours: Collection[str]) -> None:
    """Write every file, and only then move them in, in order. Only `ours` may be replaced."""
    with _staged(out, contents, quietly) as staging:
        check_free(out, contents, ours)
        _move_in(staging, out, contents)


@contextmanager
def _staged(
    out: Path, contents: Mapping[str, Iterable[bytes]], progress: Progress
) -> Iterator[Path]:
    with spill.private_folder(out) as staging:
        for done, (name, parts) in enumerate(contents.items(), 1):
            _write(staging / name, parts)
            progress("Writing", done, len(contents))
        yield staging


def _write(path: Path, parts: Iterable[bytes]) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    with path.open("wb") as file:
        file.writelines(parts)
        file.flush()
        os.fsync(file.fileno())


def _move_in(staging: Path, out: Path, names: Collection[str]) -> None:
    for name in names:
        (out / name).parent.mkdir(0o700, parents=True, exist_ok=True)
        (staging / name).replace(out / name)
