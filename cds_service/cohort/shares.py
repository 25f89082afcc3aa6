"""Divides the files of a source into the shares that reading tasks are given."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import NamedTuple

from fhir_mapping.client.manifest import Manifest
from fhir_mapping.sources.files import Piece, is_gzipped, is_ndjson

SMALLEST_SHARE, LARGEST_SHARE = 2**20, 128 * 2**20
_SHARES_A_WORKER = 8
_GZIP_RATIO = 10
_COST_OF_A_FILE = 4096


class Part(NamedTuple):
    """A file, or a range of a large one."""

    number: int
    piece: Piece
    manifest: Manifest | None = None
    """That of its export, without the lists of files."""


@dataclass(frozen=True)
class Share:
    """What one task reads: a range of a large file, or some whole files."""

    parts: list[Part]
    weight: int
    """About how many bytes of JSON it holds."""


def size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0  # reading it will give the cause


def shares_of(
    files: Sequence[Path], manifests: Mapping[Path, Manifest], workers: int
) -> list[Share]:
    """Return several shares a worker, so that none is left with a long one at the end.

    The ranges of a file stay in order, and a share's parts have consecutive numbers.
    """
    weights = {
        file: size_of(file) * (_GZIP_RATIO if is_gzipped(file) else 1) + _COST_OF_A_FILE
        for file in sorted(files, key=str)
    }
    even_share = sum(weights.values()) // (_SHARES_A_WORKER * workers)
    target = min(max(even_share, SMALLEST_SHARE), LARGEST_SHARE)
    shares, number = [], 0
    for pieces, weight in _grouped(weights, target):
        parts = [
            Part(at, piece, _summary(manifests.get(piece.path)))
            for at, piece in enumerate(pieces, number)
        ]
        shares.append(Share(parts, weight))
        number += len(parts)
    # A gzipped file cannot be divided, so a long one must not start last.
    return sorted(shares, key=lambda share: -max(share.weight, target + 1))


def _summary(manifest: Manifest | None) -> Manifest | None:
    return manifest and Manifest(manifest.transaction_time, manifest.request)


def _grouped(weights: Mapping[Path, int], target: int) -> Iterator[tuple[list[Piece], int]]:
    small: list[Piece] = []
    small_weight = 0
    for path, weight in weights.items():
        if small and small_weight + weight > target:
            yield small, small_weight
            small, small_weight = [], 0
        if weight > target and is_ndjson(path) and not is_gzipped(path):
            step = weight // ceil(weight / target) + 1
            for start in range(0, weight, step):
                yield [Piece(path, start, start + step if start + step < weight else None)], step
        else:
            small.append(Piece(path))
            small_weight += weight
    if small:
        yield small, small_weight
