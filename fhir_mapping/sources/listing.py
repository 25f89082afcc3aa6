"""The files of a source, the exports that they belong to, and what their manifests show is lost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from fhir_mapping.bundles import DECODED
from fhir_mapping.client.manifest import (
    FILE_PREFIX,
    STATE_FILE,
    Item,
    Manifest,
    Shortfall,
    read_manifest,
)
from fhir_mapping.sources.damage import type_in_the_name
from fhir_mapping.sources.files import everything_in, is_manifest, is_ndjson
from fhir_mapping.sources.losses import Loss, loss_of
from fhir_mapping.text import printable

Contents = Mapping[Path, Counter[str]]
"""How many resources of each type each NDJSON file turned out to hold."""

_SIDE_FOLDERS = ("deleted", "error", "errors", "outcome")
_FEWEST_LINES_TO_SPLIT = 5
"""Our choice. Sharing fewer lines than this among several files may well leave one empty."""
_IF_NONE_KEPT = " (if it keeps none, list that type under unsupported_resources)"


@dataclass
class SavedExport:
    """A manifest on disk, and the files that came with it."""

    path: Path
    manifest: Manifest
    named: dict[str, Path] = field(default_factory=dict)
    """The files that still have the name which ends their URL, by that URL."""
    others: list[Path] = field(default_factory=list)
    """The files beside it that no manifest names, since download tools often rename them."""

    @property
    def listed(self) -> dict[str, list[Item]]:
        """The files that the manifest lists, by the type of resource that they hold."""
        found = defaultdict(list)
        for item in self.manifest.output or ():
            found[item.type].append(item)
        found["Bundle"] += self.manifest.deleted or ()
        found["OperationOutcome"] += self.manifest.outcomes
        return found


class Listing:
    """What is in some files and folders, before any resource has been read."""

    def __init__(self, paths: Iterable[Path]) -> None:
        found = everything_in(paths)
        manifests = {path: read_manifest(path) for path in found if is_manifest(path)}
        self.files = [path for path in found if path not in manifests]
        self.exports = [SavedExport(path, read) for path, read in manifests.items() if read]
        self.unusable_manifests = [path for path, read in manifests.items() if not read]
        self.manifest_of: dict[Path, Manifest] = {}
        """The manifest of each file whose export is known."""
        self._share_out_files()

    def _share_out_files(self) -> None:
        by_folder: defaultdict[Path, list[SavedExport]] = defaultdict(list)
        for export in self.exports:
            by_folder[export.path.parent].append(export)
        ndjson = [file for file in self.files if is_ndjson(file)] if by_folder else []
        with_files = {file.parent for file in ndjson}
        files_under: defaultdict[Path, list[Path]] = defaultdict(list)
        for file in ndjson:
            home = next((folder for folder in file.parents if folder in by_folder), None)
            # Where an export's files sit beside its manifest, a subfolder holds some other export.
            is_beside = home == file.parent or file.parent.name.lower() in _SIDE_FOLDERS
            if home and (is_beside or home not in with_files):
                files_under[home].append(file)
        for folder, exports in by_folder.items():
            self._match_names(exports, files_under[folder])

    def _match_names(self, exports: list[SavedExport], files: list[Path]) -> None:
        """Pair files with manifest entries, where exactly one of each has the same name."""
        entries = [(e, item) for e in exports for items in e.listed.values() for item in items]
        uses = Counter(_stem(_name_in(item.url)) for _, item in entries)
        by_stem: defaultdict[str, list[Path]] = defaultdict(list)
        for file in files:
            by_stem[_stem(file.name)].append(file)
        for export, item in entries:
            stem = _stem(_name_in(item.url))
            if uses[stem] == len(by_stem[stem]) == 1:
                export.named[item.url] = by_stem[stem][0]
                self.manifest_of[by_stem[stem][0]] = export.manifest
        others = [file for file in files if file not in self.manifest_of]
        for export in exports:
            export.others = [] if export.manifest.riskcards else others
        if len(exports) == 1:
            self.manifest_of |= dict.fromkeys(exports[0].others, exports[0].manifest)

    @property
    def newest(self) -> Manifest | None:
        """The manifest of the latest export, if any says when it was made."""
        dated = [export.manifest for export in self.exports if export.manifest.time]
        return max(dated, key=lambda manifest: manifest.time or 0, default=None)

    def losses(self, contents: Contents, as_of: date | None) -> Iterator[Loss]:
        """Yield what the exports should have held and did not. No date means all of history."""
        for path in self.unusable_manifests:
            cause = "A manifest cannot be read, so it is not known whether files are missing."
            yield loss_of(None, path, f"{cause} Save it again as UTF-8 JSON, or remove it.")
        for export in self.exports:
            for kind, items in export.listed.items():
                if kind in DECODED:
                    for cause in _missing(export, kind, items, contents):
                        yield loss_of(kind, export.path, f"{cause} Download the export again.")
            yield from _noted_when_downloaded(export, as_of)
        yield from self._empty_parts(contents)
        if self.exports and self._holds_only_updates():
            cause = "The export holds only what had changed (_since). Put a full one beside it."
            yield loss_of(None, self.exports[0].path, cause)
        ours = {export.path.parent for export in self.exports if export.manifest.riskcards}
        downloads = {file.parent for file in self.files if file.name.startswith(FILE_PREFIX)}
        # The first release saved no manifest.
        yield from (_unfinished(f) for f in sorted(downloads - ours) if (f / STATE_FILE).exists())

    def _empty_parts(self, contents: Contents) -> Iterator[Loss]:
        """With no manifest to ask, an empty file beside full ones of its type is a lost part."""
        unlisted = [file for file in self.files if is_ndjson(file) and file not in self.manifest_of]
        in_folder: defaultdict[Path, Counter[str]] = defaultdict(Counter)
        for file in unlisted:
            in_folder[file.parent].update(contents.get(file, {}))
        for file in unlisted:
            kind = None if any(contents.get(file, {}).values()) else type_in_the_name(file)
            if kind and in_folder[file.parent][kind] >= _FEWEST_LINES_TO_SPLIT:
                cause = f"A file of {kind} is empty, beside others that are not."
                cure = "Download it again or, if it is meant to be empty, remove it."
                yield loss_of(kind, file, f"{cause} {cure}")

    def _holds_only_updates(self) -> bool:
        manifests = [*(e.manifest for e in self.exports), *map(self.manifest_of.get, self.files)]
        return all(manifest and manifest.is_update for manifest in manifests)


def _name_in(url: str) -> str:
    return PurePosixPath(unquote(url.partition("?")[0])).name


def _stem(name: str) -> str:
    return name.lower().removesuffix(".gz").removesuffix(".ndjson").removesuffix(".jsonl")


def _missing(
    export: SavedExport, kind: str, items: list[Item], contents: Contents
) -> Iterator[str]:
    """Compare each file that can be told by name with its entry, and the rest by their sum."""
    what = {"Bundle": "deletions", "OperationOutcome": "errors"}.get(kind, kind)
    unmatched = []
    for item in items:
        if file := export.named.get(item.url):
            held, name = sum(contents.get(file, {}).values()), printable(file.name)
            if not held and item.expected != 0:
                yield f"{name}, which the manifest lists for {what}, is empty."
            elif held < (item.expected or 0):
                yield f"{name} has {held:,} of the {item.expected:,} lines that the manifest lists."
        elif item.expected != 0:
            unmatched.append(item)
    counts = [count for file in export.others if (count := contents.get(file, Counter())[kind])]
    expected = sum(item.expected or 0 for item in unmatched)
    is_counted = all(item.expected for item in unmatched)
    if len(counts) < len(unmatched) and (not is_counted or sum(counts) < expected):
        absent = len(unmatched) - len(counts)
        names = "" if counts else f" ({printable(_name_in(unmatched[0].url))[:100]})"
        if absent == 1:
            yield f"A file of {what} that the manifest lists is missing or empty{names}."
        else:
            yield f"{absent:,} files of {what} that the manifest lists are missing or empty."
    elif sum(counts) < expected:
        yield f"The files of {what} have {sum(counts):,} of the {expected:,} lines listed for them."


def _noted_when_downloaded(export: SavedExport, as_of: date | None) -> Iterator[Loss]:
    if not (notes := export.manifest.riskcards):
        return
    if not notes.finished:
        yield _unfinished(export.path.parent)
    yield from (_loss_from(shortfall, export.path) for shortfall in notes.shortfalls)
    if (as_of or date.min) < notes.filter.serves_from and not notes.number:
        cause = (
            f"Older results were not exported, so this download serves only dates from "
            f"{notes.filter.serves_from}. Download it again with --filter none."
        )
        yield loss_of("Observation", export.path, cause)


def _unfinished(folder: Path) -> Loss:
    return loss_of(None, folder, "The download is unfinished. Run the command that began it again.")


def _loss_from(shortfall: Shortfall, path: Path) -> Loss:
    text, kind, refused = shortfall
    hint = _IF_NONE_KEPT if refused and kind != "Patient" else ""
    return loss_of(kind, path, f"{printable(text[:1].upper() + text[1:])}{hint}.")
