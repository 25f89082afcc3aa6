"""Decides which copy of a resource counts, and takes the others out of the input.

The newest wins: by `meta.lastUpdated`, then `meta.versionId`, then the time of its export. A
deletion removes every copy that is not known to be later. Nothing is guessed: where copies differ
and cannot be ordered, or where an id may belong to two people, the record gets a gap.
"""

import codecs
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum
from typing import Any

import msgspec

from fhir_mapping.decoding import decode
from fhir_mapping.facts.person import Patient
from fhir_mapping.sources.copies import Copy, Place
from fhir_mapping.sources.files import Batch

_NOTHING = b'{"resourceType":"Unused"}\n'


class Ruling(Enum):
    SUPERSEDED = "superseded"
    DELETED = "deleted"
    IN_DOUBT = "in doubt"
    """Another copy says something else, and may or may not be a newer version of this one."""
    SHARED_ID = "shared id"
    """It is a Patient, and somebody else has the same id."""


class Verdict(msgspec.Struct, array_like=True, gc=False):
    """What to do with a copy that cannot simply be read."""

    place: Place
    ruling: Ruling
    resource_type: str
    owner: str
    replacement: bytes = b""
    """The newest Patient, for a Bundle whose other entries refer to an older one."""

    @property
    def removes(self) -> bool:
        """A medicine in doubt is removed, since it would otherwise show a patient as treated."""
        if self.ruling is Ruling.IN_DOUBT:
            return self.resource_type.startswith("Medication")
        return self.ruling is not Ruling.SHARED_ID


def verdicts_on(copies: Iterable[Copy], *, ids_clash: bool = False) -> Iterator[Verdict]:
    """Judge copies, among which are all that share a type and id with any of them.

    With `ids_clash`, the source is known to mix two systems, so an id alone proves nothing.
    """
    by_key: defaultdict[str, list[Copy]] = defaultdict(list)
    for copy in copies:
        by_key[copy.key].append(copy)
    for same_id in by_key.values():
        if len(same_id) > 1:
            yield from _judge(sorted(same_id, key=lambda copy: copy.place), ids_clash)


def _judge(copies: list[Copy], ids_clash: bool) -> Iterator[Verdict]:
    deletions = [copy for copy in copies if copy.is_deletion]
    by_owner: defaultdict[str, list[Copy]] = defaultdict(list)
    for copy in copies:
        if copy.is_deletion:
            continue
        if all(_is_after(copy, deletion) for deletion in deletions):
            by_owner[copy.owner].append(copy)
        else:
            yield _verdict(copy, Ruling.DELETED)
    standing: list[Copy] = []
    for owner, own in by_owner.items():
        if own[0].patient_json:
            yield from _judge_patient(own)
        elif owner or not ids_clash:
            newest = _newest(own)
            is_settled = len({copy.digest for copy in newest}) == 1
            kept = _without_repeats(newest) if is_settled else newest
            yield from (_verdict(copy, Ruling.SUPERSEDED) for copy in _other_than(kept, own))
            documents = {copy.place[:2] for copy in kept}
            if owner and not is_settled and len(documents) > 1:
                yield from (_verdict(copy, Ruling.IN_DOUBT) for copy in kept)
            else:
                standing += kept
    # A Bundle's ids may be its own, so only a line can be the same resource as another patient's.
    yield from _judge_moves([copy for copy in standing if not copy.place.entry], ids_clash)


def _judge_moves(copies: list[Copy], ids_clash: bool) -> Iterator[Verdict]:
    """Judge one id under two patients, which is either a moved entry or two systems' entries."""
    newest = _newest(copies)
    for copy in _other_than(newest, copies):
        latest = newest[0]
        is_later_version = (latest.version or 0) > (copy.version or latest.version or 0)
        if _are_versions([copy, latest]) or (is_later_version and not ids_clash):
            yield _verdict(copy, Ruling.SUPERSEDED)
        elif copy.file != latest.file:
            yield _verdict(copy, Ruling.IN_DOUBT)


def _judge_patient(copies: list[Copy]) -> Iterator[Verdict]:
    if not _are_versions(copies) and _are_of_several_people(copies):
        yield from (_verdict(copy, Ruling.SHARED_ID) for copy in copies)
        return
    newest = _newest(copies)
    if len({copy.digest for copy in newest}) == 1:
        newest = _without_repeats(newest)
    for copy in _other_than(newest, copies):
        verdict = _verdict(copy, Ruling.SUPERSEDED)
        verdict.replacement = newest[0].patient_json if copy.place.entry else b""
        yield verdict


def _are_of_several_people(copies: list[Copy]) -> bool:
    """Another birth date is a correction only if one copy can be a later version of the other."""
    traits = {copy.place: _traits(copy) for copy in copies}
    first, *rest = traits.values()
    if any(_are_two_people(first, other) for other in rest):
        return True
    rivals = [_newest(copies)]
    if len({copy.server for copy in copies if copy.server}) > 1:
        rivals.append(copies)
    for version in {copy.version for copy in copies} - {None}:
        rivals.append([copy for copy in copies if copy.version == version])
    return any(
        len({born for copy in group for born in traits[copy.place][0]}) > 1 for group in rivals
    )


def _are_versions(copies: list[Copy]) -> bool:
    """Whether each is from a different export of one server, where an id means one person."""
    is_one_server = bool(copies[0].server) and len({copy.server for copy in copies}) == 1
    return is_one_server and len({copy.exported for copy in copies}) == len(copies)


def _traits(copy: Copy) -> list[set[object]]:
    """Return the birth date, family names, given names and identifiers, and lastly the sex."""
    patient = decode(copy.patient_json)
    assert isinstance(patient, Patient)
    traits: list[set[object]] = [
        {patient.birth_date},
        {(_first(name.family) or name.text or "").casefold() for name in patient.name},
        {_first(name.given).casefold() for name in patient.name},
        {each.value for each in patient.identifier if each.value != patient.id},
        {patient.gender},
    ]
    return [values - {None, ""} for values in traits]


def _first(names: str | tuple[str | None, ...]) -> str:
    return names if isinstance(names, str) else next(filter(None, names), "")


def _are_two_people(one: list[set[object]], other: list[set[object]]) -> bool:
    """Whether as many traits differ as agree.

    This is our rule: a new surname or a corrected birth date leaves most of them agreeing.
    """
    differing = sum(bool(a and b and a.isdisjoint(b)) for a, b in zip(one, other, strict=True))
    # Half of all people share a sex, so agreeing on it shows nothing.
    agreeing = sum(not a.isdisjoint(b) for a, b in zip(one[:-1], other[:-1], strict=True))
    return differing >= max(agreeing, 1)


def _newest(copies: list[Copy]) -> list[Copy]:
    """Return the copies that no other is known to follow. A sign counts only if all have it."""
    for sign in ("updated", "version", "exported"):
        values = [getattr(copy, sign) for copy in copies]
        if len(copies) > 1 and None not in values:
            latest = max(values)
            copies = [copy for copy in copies if getattr(copy, sign) == latest]
    return copies


def _is_after(copy: Copy, deletion: Copy) -> bool:
    deleted = deletion.updated or deletion.exported
    if copy.updated and deleted and copy.updated > deleted:
        return True
    return bool(copy.exported and deletion.exported and copy.exported > deletion.exported)


def _without_repeats(equal: list[Copy]) -> list[Copy]:
    """Return one of some equal copies, or all that are in Bundles, whose entries may need them."""
    return [copy for copy in equal if copy.place.entry] or equal[:1]


def _other_than(kept: list[Copy], copies: list[Copy]) -> list[Copy]:
    places = {copy.place for copy in kept}
    return [copy for copy in copies if copy.place not in places]


def _verdict(copy: Copy, ruling: Ruling) -> Verdict:
    return Verdict(copy.place, ruling, copy.key.partition("/")[0], copy.owner)


def revised(batch: Batch, verdicts: Sequence[Verdict]) -> Batch:
    """Return the batch with an unused resource in place of each copy that is to be removed."""
    data = list(batch.data)
    bundles: dict[int, Any] = {}
    for verdict in (each for each in verdicts if each.removes):
        index = verdict.place.line - (batch.first_line or 0)
        if not verdict.place.entry:
            data[index] = _NOTHING
            continue
        if index not in bundles:
            bundles[index] = _shallow(data[index].removeprefix(codecs.BOM_UTF8))
        _replace_entry(bundles[index], verdict.place.entry, verdict.replacement or _NOTHING)
    for index, bundle in bundles.items():
        data[index] = msgspec.json.encode(bundle) + b"\n"
    return batch._replace(data=data)


def _shallow(data: Any) -> Any:
    """Decode one level of a JSON object or array, unless that has been done."""
    if isinstance(data, dict | list):
        return data
    return msgspec.json.decode(data, type=dict[str, msgspec.Raw] | list[msgspec.Raw])


def _replace_entry(bundle: dict[str, Any], path: Sequence[int], resource: bytes) -> None:
    entries = bundle["entry"] = _shallow(bundle["entry"])
    entry = entries[path[0]] = _shallow(entries[path[0]])
    if path[1:]:
        entry["resource"] = _shallow(entry["resource"])
        _replace_entry(entry["resource"], path[1:], resource)
    else:
        entry["resource"] = msgspec.Raw(resource)
