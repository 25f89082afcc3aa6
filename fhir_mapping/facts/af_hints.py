"""AF that free text only hints at. It puts a patient on the case-finding list, and does no more."""

import re
from contextlib import suppress

from msgspec import Raw, json

from fhir_mapping.dates import parse_when
from fhir_mapping.facts.codes import names_of, reference_to, shortened
from fhir_mapping.facts.model import AF_HINT, Diagnosis, RecordItem
from fhir_mapping.facts.observation_fields import Observation
from fhir_mapping.json_errors import NOT_JSON
from fhir_mapping.resources import Clinical, Element
from fhir_mapping.terminology import Terminology
from fhir_mapping.terminology.mentions import SENTENCE_END

_CONCEPTS = frozenset({AF_HINT})
# "Rule out", "screening" and "risk of" are not here: they say why a test was done.
_SUSPICION = re.compile(
    r"\?|\b(?:possibl[ey]|probabl[ey]|likely|suspect(?:ed)?|suspicion|query|questionable"
    r"|presumed|unconfirmed|maybe)\b",
    re.IGNORECASE,
)
_OTHER_QUESTIONS = re.compile(r"famil|relative|mother|father|sibling|screen|risk|reason", re.I)


class _Note(Element, frozen=True):
    text: str = ""


_decode_notes = json.Decoder(list[_Note]).decode


def may_name_af(text: str) -> bool:
    """Return False quickly for the many texts that hold no name of AF or flutter."""
    return "AF" in text or "fib" in (lower := text.lower()) or "flutter" in lower


def texts_of_notes(notes: Raw) -> list[str]:
    """Return the texts of a resource's `note`, or none if it is not a list of Annotations."""
    with suppress(*NOT_JSON):
        return [note.text for note in _decode_notes(notes)]
    return []


def read_af_hint(
    found: Clinical, text: str, terminology: Terminology, out: list[RecordItem]
) -> None:
    """Keep the first sentence that states or suspects AF. A denial or a relative's AF is none."""
    for sentence in filter(may_name_af, SENTENCE_END.split(text)):
        if "atrial_fibrillation" in terminology.diagnosis_mentioned(_SUSPICION.sub(" ", sentence)):
            written, happened = found.dates()
            when = parse_when(happened) or parse_when(written)
            label = f'"{shortened(sentence)}"'
            out.append(Diagnosis(_CONCEPTS, reference_to(found), label, when, certain=False))
            return


def read_af_in_an_answer(
    found: Observation, answer: str, terminology: Terminology, out: list[RecordItem]
) -> None:
    """Keep an answer such as an ECG's report, unless the question is not about what was found."""
    if may_name_af(answer) and not _OTHER_QUESTIONS.search(" ".join(names_of(found.code))):
        read_af_hint(found, answer, terminology, out)
