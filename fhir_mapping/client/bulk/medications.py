"""Read the Medications that an export refers to but leaves out, as they belong to no patient."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from multiprocessing.pool import ThreadPool
from pathlib import Path
from urllib.parse import quote

import msgspec

from fhir_mapping.client.bases import is_within
from fhir_mapping.client.bulk.connection import Connection
from fhir_mapping.client.bulk.credentials import BackendCredentials
from fhir_mapping.client.bulk.errors import BulkError, ErrorReply, Transient
from fhir_mapping.client.bulk.folder import whole_file, writing_to
from fhir_mapping.client.bulk.tokens import BackendTokens, SignInError
from fhir_mapping.client.transport import FHIR_JSON

_MAX_FAILURES_IN_A_ROW = 20  # then the server is down or forbids it, and the rest would fail too
_PROGRESS_EVERY = 100


class _Resource(msgspec.Struct, rename="camel"):
    resource_type: str
    id: str


def fetch_medications(
    base: str,
    file: Path,
    ids: Iterable[str],
    *,
    credentials: BackendCredentials | None = None,
    progress: Callable[[str], None] = lambda message: None,
    threads: int = 8,
    sleep: Callable[[float], None] = time.sleep,
) -> list[str]:
    """Write each Medication as a line of `file`, and return the ids that could not be read.

    Their causes go to `progress`. `BulkError` is raised only for a bad base or an unwritable file.
    """
    wanted = sorted(set(ids))
    missing = set(wanted)
    causes: Counter[str] = Counter()
    in_a_row = 0
    with (
        writing_to(file.parent),
        whole_file(file) as output,
        ThreadPool(threads) as pool,
        closing(Connection(base, sleep)) as connection,
    ):
        if credentials:
            connection.tokens = BackendTokens(connection, credentials, ["Medication"])
        results = pool.imap_unordered(lambda each: (each, _read(connection, each)), wanted)
        for count, (medication, result) in enumerate(results, 1):
            if isinstance(result, bytes):
                output.write(result + b"\n")
                missing.remove(medication)
                in_a_row = 0
            else:
                causes[str(result)] += 1
                in_a_row += isinstance(result, Transient) or (
                    isinstance(result, ErrorReply) and result.status not in (400, 404, 410)
                )
                if isinstance(result, SignInError) or in_a_row == _MAX_FAILURES_IN_A_ROW:
                    break
            if count % _PROGRESS_EVERY == 0:
                progress(f"Read {len(wanted) - len(missing)} of {len(wanted)} Medications")
    summary = f"Read {len(wanted) - len(missing)} of {len(wanted)} Medications"
    progress("; ".join([summary, *(cause for cause, _ in causes.most_common(3))]))
    return sorted(missing)


def _read(connection: Connection, medication: str) -> bytes | BulkError:
    url = f"{connection.base}/Medication/{quote(medication, safe='')}"
    if not medication or not is_within(url, connection.base):
        return BulkError("an id is not valid")
    try:
        reply = connection.get(url, FHIR_JSON)
        if reply.parse(_Resource, "a Medication") != _Resource("Medication", medication):
            return BulkError("the server sent another resource")
    except BulkError as error:
        return error
    return msgspec.json.format(reply.body, indent=-1)
