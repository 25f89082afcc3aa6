"""Compares the copies of each resource in a source of any size, on disk.

Reading saves a fingerprint of every id. Only if one repeats, or is deleted, are the files
looked at again for their versions. The verdicts go into a table that reading tasks consult.
"""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, islice
from math import ceil
from pathlib import Path
from typing import NamedTuple

from msgspec import msgpack

from cds_service.cohort import spill
from cds_service.cohort.sending import receive, send
from cds_service.cohort.shares import Share, size_of
from cds_service.cohort.workers import Workers
from fhir_mapping.sources.copies import Copy, copies_in
from fhir_mapping.sources.files import Batch, batches
from fhir_mapping.sources.fingerprints import SCHEME
from fhir_mapping.sources.versions import Ruling, Verdict, verdicts_on

_BUCKET_BYTES = 8 * 2**20
_MOST_REPEATS_LISTED = 250_000
_COPIES_A_SPILL = 20_000

_decode_fingerprints = msgpack.Decoder(list[int]).decode
_decode_copies = msgpack.Decoder(list[Copy]).decode
_decode_verdict = msgpack.Decoder(Verdict).decode

_Row = tuple[int, int, bytes]


class Repeats(NamedTuple):
    fingerprints: set[int]
    scheme: int


def save_fingerprints(folder: Path, fingerprints: Sequence[int]) -> Path:
    return spill.by_hash(folder, fingerprints, fingerprints)


def repeated_in(files: Sequence[Path], workers: Workers) -> set[int] | None:
    """Return the fingerprints that occur twice in these files, or None if there are too many."""
    repeated: set[int] = set()
    for found in workers.map(partial(_repeated_in_bucket, files), _buckets(files), workers.count):
        if len(repeated) <= _MOST_REPEATS_LISTED:
            repeated.update(found)
    return repeated if len(repeated) <= _MOST_REPEATS_LISTED else None


def _repeated_in_bucket(files: Sequence[Path], bucket: range) -> list[int]:
    return [
        number
        for slot in spill.slots_in(files, bucket, _decode_fingerprints)
        if len(set(slot)) < len(slot)
        for number, count in Counter(slot).items()
        if count > 1
    ]


def _buckets(files: Sequence[Path]) -> list[range]:
    return spill.buckets(ceil(sum(map(size_of, files)) / _BUCKET_BYTES))


def compare_versions(
    shares: Sequence[Share], repeats: Repeats | None, folder: Path, workers: Workers
) -> Path:
    """Return a table with the verdict on each copy that cannot simply be read.

    Without `repeats`, every resource is compared.
    """
    task = partial(_spill_copies, send(folder, repeats))
    files = list(chain(*workers.map(task, shares, len(shares))))
    table, found_a_shared_id = _judge_all(files, folder, workers, ids_clash=False)
    return _judge_all(files, folder, workers, ids_clash=True)[0] if found_a_shared_id else table


def _spill_copies(repeats_file: Path, share: Share) -> list[Path]:
    repeats: Repeats | None = receive(repeats_file)
    repeated = repeats.fingerprints if repeats and repeats.scheme == SCHEME else None
    remaining = (
        copy
        for number, piece, manifest in share.parts
        for batch in batches(piece)
        for copy in copies_in(batch, number, manifest, repeated)
    )
    files = []
    while copies := list(islice(remaining, _COPIES_A_SPILL)):
        files.append(spill.by_key(repeats_file.parent, (copy.key for copy in copies), copies))
    return files


def _judge_all(
    files: Sequence[Path], folder: Path, workers: Workers, ids_clash: bool
) -> tuple[Path, bool]:
    table, found_a_shared_id = spill.save(folder, []), False
    judge = partial(_judge_bucket, files, ids_clash)
    with closing(spill.new_database(table)) as database, database:
        database.execute("CREATE TABLE verdicts (piece INTEGER, line INTEGER, verdict BLOB)")
        for rows, has_a_shared_id in workers.map(judge, _buckets(files), workers.count):
            database.executemany("INSERT INTO verdicts VALUES (?, ?, ?)", rows)
            found_a_shared_id |= has_a_shared_id
        database.execute("CREATE INDEX places ON verdicts (piece, line)")
    return table, found_a_shared_id


def _judge_bucket(files: Sequence[Path], ids_clash: bool, bucket: range) -> tuple[list[_Row], bool]:
    rows, has_a_shared_id = [], False
    for copies in spill.slots_in(files, bucket, _decode_copies):
        for verdict in verdicts_on(copies, ids_clash=ids_clash):
            rows.append((verdict.place.piece, verdict.place.line, msgpack.encode(verdict)))
            has_a_shared_id |= verdict.ruling is Ruling.SHARED_ID
    return rows, has_a_shared_id


def has_verdicts(table: Path, share: Share) -> bool:
    query = "SELECT 1 FROM verdicts WHERE piece BETWEEN ? AND ? LIMIT 1"
    with closing(spill.finished_database(table)) as database:
        numbers = (share.parts[0].number, share.parts[-1].number)
        return bool(database.execute(query, numbers).fetchone())


def judged_batches(share: Share, table: Path | None) -> Iterator[tuple[Batch, list[Verdict]]]:
    """Yield each batch of a share, with the verdicts on its resources."""
    numbered = ((part.number, batch) for part in share.parts for batch in batches(part.piece))
    if table is None:
        yield from ((batch, []) for _, batch in numbered)
        return
    with closing(spill.finished_database(table)) as database:
        for number, batch in numbered:
            yield batch, _verdicts_in(database, number, batch.lines)


def _verdicts_in(database: sqlite3.Connection, piece: int, lines: range) -> list[Verdict]:
    query = "SELECT verdict FROM verdicts WHERE piece = ? AND line >= ? AND line < ?"
    rows = database.execute(query, (piece, lines.start, lines.stop))
    return [_decode_verdict(verdict) for (verdict,) in rows]
