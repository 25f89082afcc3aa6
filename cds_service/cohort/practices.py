"""The name of each practice in a run, and whether a patient who is missing has really gone."""

from collections import Counter
from collections.abc import Collection, Iterable

from cds_service.cohort.pipeline import Cohort
from cds_service.cohort.source import Source

NO_PRACTICE = "No practice recorded"
_CURE = "if that is right, run once with --accept-counts"


def practice_names(
    found: Collection[tuple[str, str]], default: str | None
) -> dict[tuple[str, str], str]:
    """Name each pair of a source and a practice. Namesakes in different sources stay apart.

    A record that names no practice gives its source's name. With a `default`, that is used instead,
    since a single source's folder is often named for the month.
    """
    uses = Counter(practice for _, practice in found)
    names = {}
    for source, practice in found:
        if practice == source and default is not None:
            names[source, practice] = default or NO_PRACTICE * (len(found) > 1)
        else:
            names[source, practice] = practice + f" ({source})" * (uses[practice] > 1)
    return names


class Absences:
    """Tells a patient who has left from one whose data could not be read."""

    def __init__(self, cohort: Cohort, practices: Iterable[tuple[str, str]], accept: bool) -> None:
        """`practices` are the sources and practices that had patients in this run."""
        self._sources, self._accept = cohort.sources, accept
        self._practices = {(source, _unqualified(name, source)) for source, name in practices}
        self._is_damaged = {name: _is_damaged(source) for name, source in cohort.sources.items()}
        self.problems: dict[str, None] = {}
        """The sources and practices that are missing altogether, in words."""

    def why_unread(self, name: str, practice: str, patient: str) -> str | None:
        """Return None if the patient can be taken to have left."""
        if self._accept:
            return None
        if not (source := self._sources.get(name)):
            problem = f"The source {name} was in an earlier run and not in this ({_CURE})."
            self.problems[problem] = None
            return "their source was not in this run"
        if patient in source.first_strays or self._is_damaged[name]:
            return "they are missing from an export that could not be read in full"
        is_named = practice not in ("", NO_PRACTICE)
        if is_named and (name, _unqualified(practice, name)) not in self._practices:
            self.problems[f"Nobody from {practice} is in this export ({_CURE})."] = None
            return "nobody from their practice is in this export"
        return None


def _unqualified(practice: str, source: str) -> str:
    return practice.removesuffix(f" ({source})")


def _is_damaged(source: Source) -> bool:
    has_unnamed_strays = source.strays > len(source.first_strays)
    return bool(
        source.losses or has_unnamed_strays or not source.tally.known or any(source.skipped())
    )
