"""Where the workbooks are, what staff changed in them, and the copies that are kept."""

import hashlib
import re
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from zlib import crc32

from cds_service.cohort.columns import INVITATIONS, MEASURE_PATIENTS, RESOLVED, STATUS
from cds_service.cohort.memory.file import Memory, NextMemory
from cds_service.cohort.memory.model import Edit, Programme, is_somebody_else
from cds_service.cohort.memory.statuses import REASONS, standard
from cds_service.cohort.out_folder import own_files
from cds_service.cohort.workbook.reading import opened
from cds_service.cohort.workers import CohortError
from fhir_mapping.sources.earlier_results import RUN

WORKBOOK, PRACTICES, EARLIER = "worklists.xlsx", "practices", "earlier"
_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_LOCKS = ("~$*lists*", ".~lock.*lists*#")
"""What Excel and LibreOffice put beside a file that is open."""
_LONGEST_FOLDER_NAME = 50


def workbook_names(practices: Collection[str]) -> dict[str, str]:
    """Return the path of each practice's workbook. They differ even where case is ignored."""
    plain = {
        name: re.sub(r"[^\w &'(),-]+", " ", name)[:_LONGEST_FOLDER_NAME].strip() or "practice"
        for name in practices
    }
    uses = Counter(folder.casefold() for folder in plain.values())
    for name, folder in plain.items():
        if uses[folder.casefold()] > 1:
            plain[name] = f"{folder} {crc32(name.encode()):08x}"
    return {name: f"{PRACTICES}/{folder}/{WORKBOOK}" for name, folder in plain.items()}


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _matching(out: Path, pattern: str) -> list[Path]:
    return sorted([*out.glob(pattern), *out.glob(f"{PRACTICES}/*/{pattern}")])


def _saved(out: Path, programme: Programme) -> Iterator[tuple[Path, str]]:
    """Yield each workbook that somebody has saved, also under another name, with its digest."""
    for path in _matching(out, "[!.~]*"):
        if path.suffix.lower() in _SUFFIXES and path.is_file() and _is_a_worklist(path, programme):
            digest = digest_of(path)
            if digest != programme.digests.get(path.relative_to(out).as_posix()):
                yield path, digest


def _is_a_worklist(path: Path, programme: Programme) -> bool:
    """Whether its name says so, or it is a copy of one that this programme wrote."""
    if "worklists" in path.name.casefold():
        return True
    with suppress(CohortError), opened(path) as reader:
        return reader.edition() in programme.editions
    return False


def check_readable(out: Path, programme: Programme) -> None:
    """Refuse now, rather than after hours, a workbook that is open or cannot be read."""
    for lock in (path for pattern in _LOCKS for path in _matching(out, pattern)):
        raise CohortError(
            f"a workbook in {lock.parent} is open, so it may hold unsaved decisions. Nothing was "
            f"changed. Close it or, if nobody has it open, delete {lock.name}."
        )
    for path, _ in _saved(out, programme):
        with opened(path) as reader:
            for _ in reader.rows(len(programme.sources) > 1, {}):
                pass


@dataclass
class Harvest:
    """Reads the edits from the workbooks in a folder, and later keeps the workbooks."""

    out: Path
    programme: Programme
    warnings: list[str] = field(default_factory=list)
    _digests: dict[Path, str] = field(default_factory=dict)

    def read(self, memory: Memory, into: NextMemory, sources: Collection[str]) -> None:
        """Put each changed cell `into` the next memory. `sources` are named as in the workbooks."""
        for path, digest in _saved(self.out, self.programme):
            self._digests[path] = digest
            self._read(path, memory, into, sources)

    def _read(self, path: Path, memory: Memory, into: NextMemory, sources: Collection[str]) -> None:
        saved, is_a_practices = int(path.stat().st_mtime), path.parent != self.out
        only_source = next(iter(sources)) if len(sources) == 1 else ""
        unplaced = own_words = undated = 0
        # A copy that does not say which month's it is can add entries, but can clear none.
        is_a_copy = path.relative_to(self.out).as_posix() not in self.programme.digests
        with opened(path) as reader:
            edition = reader.edition() or (0 if is_a_copy else self.programme.latest)
            is_ours = edition in self.programme.editions
            for row in reader.rows(len(sources) > 1, self.programme.added_columns):
                source = row.source or only_source
                entry = memory.entries(source, row.patient).get(row.key)
                changed = {
                    column: value
                    for column, value in row.entered.items()
                    if value != (entry.value(column, edition) if entry and is_ours else None)
                }
                if not row.patient or (entry and is_somebody_else(entry.who, row.who)):
                    unplaced += bool(changed)
                    continue
                undated += any(isinstance(changed.get(name), str) for name in INVITATIONS)
                if status := changed.get(STATUS):
                    own_words += standard(str(status)) not in REASONS
                edits = (
                    Edit(row.key, *each, edition, is_a_practices, saved) for each in changed.items()
                )
                into.add_edits(source, row.patient, edits)
        if unplaced:
            self._warn(path, f"{unplaced:,} row(s) have entries, but no Patient id or another's")
        if reader.unread_sheets:
            self._warn(path, f"something was added as or to {', '.join(reader.unread_sheets)}")
        if undated:
            self.warnings.append(
                f"Note: in {path}, {undated:,} row(s) have an invitation that is not clearly one "
                "date. It is kept as typed. Write it as YYYY-MM-DD."
            )
        if own_words:
            self.warnings.append(
                f"Note: in {path}, {own_words:,} Status cell(s) are not from the drop-down. They "
                "are shown as typed, but neither lower a row nor silence a card."
            )

    def _warn(self, path: Path, what: str) -> None:
        self.warnings.append(f"Note: in {path}, {what}. That was not carried over, but is kept.")

    def keep(self) -> Path | None:
        """Copy what the run is about to replace and could not make again. Return the folder."""
        ours = sorted(name for name in own_files(self.out) if (self.out / name).is_file())
        books = [name for name in ours if name.endswith(WORKBOOK)]
        edited = [name for name in ours if name.endswith(".csv") and self._is_edited(name)]
        if not books and not edited:
            return None
        folder = self._new_folder()
        for name in {*books, *edited, *({RESOLVED.file, MEASURE_PATIENTS.file} & {*ours})}:
            (folder / name).parent.mkdir(0o700, parents=True, exist_ok=True)
            shutil.copy2(self.out / name, folder / name)
        for name in books:
            self._set_aside_if_saved_meanwhile(self.out / name, folder / name)
        if edited and (self.out / RUN).exists():
            self.warnings.append(
                f"Note: {', '.join(edited)} had been changed, and is kept in {folder}. Decisions "
                f"are read only from {WORKBOOK}."
            )
        return folder

    def _is_edited(self, name: str) -> bool:
        """Whether it may have been saved by somebody else. A run writes run.json last of all."""
        run = self.out / RUN
        return not run.exists() or (self.out / name).stat().st_mtime > run.stat().st_mtime

    def _new_folder(self) -> Path:
        day = self.programme.editions.get(self.programme.latest, "undated")
        names = (f"{day}{f' ({number})' * (number > 1)}" for number in count(1))
        (self.out / EARLIER).mkdir(0o700, exist_ok=True)
        folder = next(p for name in names if not (p := self.out / EARLIER / name).exists())
        folder.mkdir(0o700)
        return folder

    def _set_aside_if_saved_meanwhile(self, path: Path, copy: Path) -> None:
        written: Mapping[str, str] = self.programme.digests
        read = self._digests.get(path) or written.get(path.relative_to(self.out).as_posix())
        if digest_of(copy) != read:
            late = path.with_stem(f"{path.stem} saved during a run {self.programme.latest}")
            shutil.copy2(copy, late)
            self.warnings.append(
                f"Note: {path} was saved during the run. The next will read {late}."
            )
