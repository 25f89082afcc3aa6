"""Which concepts a name resembles. For a person to review: no assessment uses this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from fhir_mapping.facts.units import MEASURES
from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.index import is_drug
from fhir_mapping.terminology.names import Phrases, name_key, words

_MOST_WORDS = 4
# In shorter words, one changed letter too often makes another real word.
_SHORTEST_CORRECTED = 7
_LONGEST_CORRECTED = 30
# These mark or qualify other concepts, or are everyday words.
_NOT_SUGGESTED = ("past_event", "ethnicity_", "dipstick_", "reason_", "other_medicine")


class Resemblance:
    """A text resembles a concept if it contains one of its short names, give or take a letter."""

    def __init__(self, names: Mapping[str, Iterable[str]]) -> None:
        concepts: defaultdict[tuple[str, ...], frozenset[str]] = defaultdict(frozenset)
        for concept, listed in names.items():
            for name in listed:
                if 0 < len(phrase := words(name_key(name))) <= _MOST_WORDS:
                    concepts[phrase] |= {concept}
        self._phrases = Phrases(concepts)
        self._vocabulary = {word for phrase in concepts for word in phrase}
        self._near = {near: word for word in sorted(self._vocabulary) for near in _neighbours(word)}

    def find(self, text: str) -> frozenset[str]:
        return self._phrases.find(tuple(map(self._corrected, words(name_key(text)))))

    def find_exactly(self, text: str) -> frozenset[str]:
        return self._phrases.find(words(name_key(text)))

    def _corrected(self, word: str) -> str:
        if word in self._vocabulary:
            return word
        return next((self._near[near] for near in _neighbours(word) if near in self._near), word)


def _neighbours(word: str) -> Iterator[str]:
    """Two words are one slip apart if dropping at most a letter from each makes them equal."""
    if _SHORTEST_CORRECTED <= len(word) <= _LONGEST_CORRECTED:
        yield word
        yield from (word[:index] + word[index + 1 :] for index in range(1, len(word)))


def diagnoses(terminology: Terminology) -> Resemblance:
    return Resemblance(
        {
            concept: [*terminology.names(concept), *_displays(terminology, concept)]
            for concept in terminology.concept_ids
            if not is_drug(concept) and not concept.startswith(("obs_", *_NOT_SUGGESTED))
        }
    )


def medicines(terminology: Terminology) -> Resemblance:
    drugs = filter(is_drug, terminology.concept_ids)
    return Resemblance({concept: terminology.names(concept) for concept in drugs})


_USUAL_TEST_NAMES = {
    "obs_bp_panel": ("BP",),
    "obs_egfr": ("GFR",),
    "obs_haemoglobin": ("Hb", "Hgb"),
    "obs_haematocrit": ("Hct",),
    "obs_hdl": ("HDL",),
    "obs_lvef": ("ejection fraction",),
    "obs_platelets": ("Plt",),
    "obs_smoking_status": ("smoking", "tobacco"),
    "obs_systolic_bp": ("systolic", "SBP"),
    "obs_urine_acr": ("ACR",),
}


def observations(terminology: Terminology) -> Resemblance:
    names = {
        concept: [*_displays(terminology, concept), *_USUAL_TEST_NAMES.get(concept, ())]
        for concept in terminology.concept_ids
        if concept.startswith("obs_") and concept != "obs_history"
    }
    for concept, measure in MEASURES.items():
        names[concept].append(measure.name)
    return Resemblance(names)


def _displays(terminology: Terminology, concept: str) -> list[str]:
    """A LOINC name says what is measured, then "[" and how. "Total score" alone says nothing."""
    names = (entry.display.partition(" [")[0] for entry in terminology.codes(concept))
    return [name for name in names if name != "Total score"]
