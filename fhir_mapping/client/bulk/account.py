"""Says how complete a downloaded export is."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fhir_mapping.bundles import DECODED
from fhir_mapping.client.bulk.downloads import Download
from fhir_mapping.client.bulk.errors import Issue, excerpt, read_outcome
from fhir_mapping.client.manifest import Shortfall

_MAX_MESSAGES = 20
_DECLINING_CODES = ("not-supported", "forbidden", "security")


@dataclass(slots=True)
class Export:
    """The NDJSON files of an export. With any `problems`, they are not the whole population's data.

    `problems` and `warnings` name no patient. `messages` are the first of the server's own words
    from its error files, and may. If `resumable`, the same call again fetches what is missing.
    """

    files: list[Path]
    transaction_time: str
    manifests: list[Path] = field(default_factory=list)
    """They list the files and hold the problems. There is one more for each update."""
    problems: list[Shortfall] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list, repr=False)
    resumable: bool = False


def account_for(
    transaction_time: str, downloads: Sequence[Download], optional: Collection[str]
) -> Export:
    result = Export([], excerpt(transaction_time))
    issues: Counter[tuple[bool, str]] = Counter()
    for number, download in enumerate(downloads, 1):
        name = f"file {number} of the export ({download.resource_type})"
        if download.failure:
            text = f"{name} could not be downloaded: {download.failure}"
            result.problems.append(Shortfall(text, download.resource_type))
            continue
        if download.expected not in (None, download.lines):
            text = f"{name} has {download.lines} resources, not the {download.expected} listed"
            result.problems.append(Shortfall(text, download.resource_type))
        if download.is_data:
            result.files.append(download.path)
            continue
        for issue in _issues_in(download.path):
            serious = issue.severity not in ("warning", "information", "success")
            serious = serious and not _only_declines(issue, optional)
            code = issue.code if re.fullmatch(r"[a-z-]{1,30}", issue.code) else "unknown"
            issues[serious, code] += 1
            if serious and issue.text and len(result.messages) < _MAX_MESSAGES:
                result.messages.append(excerpt(issue.text))
    for (serious, code), count in sorted(issues.items()):
        kind = ("error" if serious else "notice") + ("" if count == 1 else "s")
        text = f"the server reported {count} {kind} ({code})"
        if serious:
            result.problems.append(Shortfall(text))
        else:
            result.warnings.append(text)
    return result


def _only_declines(issue: Issue, optional: Collection[str]) -> bool:
    """Whether it says that a type is not exported, and names only types that can be spared."""
    # A type before a slash is part of an address or an id.
    named = set(re.findall(r"\b[A-Z][A-Za-z]+\b(?!/)", issue.text)) & DECODED.keys()
    return issue.code in _DECLINING_CODES and bool(named) and named <= {*optional}


def _issues_in(path: Path) -> Iterator[Issue]:
    with path.open("rb") as file:
        for outcome in map(read_outcome, file):
            yield from (outcome and outcome.issue) or [Issue(code="unreadable")]


def account_for_refusals(
    result: Export, left_out: Mapping[str, bool], optional: Collection[str]
) -> None:
    """Add the types that were left out, each with whether the server called it unsupported."""
    for name, unsupported in left_out.items():
        # An EHR that has no MedicationStatement keeps home medicines as MedicationRequests.
        if name in optional or (unsupported and name == "MedicationStatement"):
            result.warnings.append(f"the server does not export {name}")
        else:
            result.problems.append(Shortfall(f"the server refused to export {name}", name, True))
