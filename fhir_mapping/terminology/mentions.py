"""Which diagnoses a text says that the patient has, when it is more than one whole name.

"Atrial fibrillation, rate controlled" mentions AF. A negation, a doubt or a relative beside the
name dismisses it, as in "no evidence of atrial fibrillation". The words are English.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from fhir_mapping.terminology.names import Phrases, name_key

_Words = tuple[str, ...]

_NOT_DIAGNOSES = (
    *("obs_", "dipstick_", "ethnicity_", "reason_", "smoking_", "pregnancy", "af_care_"),
    "anticoagulant_long_term_use",
)
_ABBREVIATION = re.compile(r"\b[A-Z]{2,3}\b")
_TOKEN = re.compile(r"[^\W_]+(?:['/][^\W\d_]\b)?|[?,]")
SENTENCE_END = re.compile(r"[;\n]|\.\s")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These dismiss the names that follow them, as far as one of the next group.
_NEGATIONS = _words(
    "no not never without w/o nil denies denied negative absence neither nor excluded free"
)
_DOUBTS = _words(
    "? possible possibly probable probably likely unlikely suspected suspect suspicion query"
    " questionable presumed r/o rule ruled exclude differential ddx concern fear risk screen"
    " screening prevention prevent prophylaxis evaluation evaluate test testing borderline"
    " referral awaiting donor information assessment unconfirmed maybe screened concerned worried"
)
_OF_THE_NAME_BEFORE = _words("risk prevention prophylaxis")
_NEW_SUBJECT = _words("but with due despite because on in has for")
_GOES_ON = _NEGATIONS | _DOUBTS | _words("evidence longer")
"""After one of these, "for" and "in" start no new subject: "negative for", "not in AF"."""
_LOOKING = _words("look looking monitor monitored monitoring check checked observe watch")
"""Followed by "for", these are doubts. "Holter monitor: AF" is none."""
_FINDING = _words("showed shows showing revealed detected")
"""These end a doubt, as in "screening detected AF", unless they are negated."""
_PREFIXES = _words("non pre")
"""These dismiss only the name that they are joined to."""

_RELATIVES = _words(
    "family fh fhx f/h mother father mum mom dad parent parents sister brother sibling"
    " siblings son daughter wife husband spouse partner aunt uncle cousin grandmother grandfather"
    " grandparent relative relatives maternal paternal fetal neonatal newborn infant"
)

# These dismiss the name just before them.
_AFTERWARDS = _RELATIVES | _words(
    "? excluded ruled unlikely absent negative denied suspected possible probable unconfirmed"
    " risk screen screening prevention prophylaxis precautions education advice leaflet carrier"
    " like mimic vaccine vaccination test assessment workup vs versus"
    " score scale questionnaire evaluation candidate"
)
_OF_A_PROCEDURE = _words("planned recommended declined")
"""These dismiss it too, unless they have an object: "AF - declined warfarin"."""
_NOT_SO = _words(
    "detected found confirmed present seen excluded ruled diagnosed proven done documented evidence"
    " observed identified noted recorded demonstrated captured shown likely suspected"
)
_FILLERS = _words(", is was has been in of the his her patient's now")

# Each contains the name of a concept, and is something else.
_LOOK_ALIKES = (
    *(f"{kind} hypertension" for kind in ("pulmonary", "pulmonary arterial", "pulmonary artery")),
    *(f"{kind} hypertension" for kind in ("portal", "ocular", "intracranial", "venous")),
    *(f"{kind} hypertension" for kind in ("gestational", "pregnancy induced", "white coat")),
    *("pulmonary HTN", "portal HTN", "gestational diabetes", "gestational diabetes mellitus"),
    *("diabetes insipidus", "heat stroke", "sun stroke", "stroke volume", "heart failure stage A"),
    *("abdominal angina", "intestinal angina", "Ludwig's angina", "Vincent's angina"),
    *("primary biliary cirrhosis", "cirrhosis of pancreas", "acquired haemophilia"),
    *("heart failure stage B", "hypertension of pregnancy", "hypertension in pregnancy"),
    *("neurogenic claudication", "subcutaneous emphysema", "surgical emphysema"),
    *("gestational proteinuria", "orthostatic proteinuria"),
)


def _tokens(text: str) -> _Words:
    return tuple(_TOKEN.findall(name_key(text)))


class Mentions:
    """Finds the concepts whose names a text contains and does not dismiss."""

    def __init__(self, names: Mapping[str, frozenset[str]], usual: Iterable[str]) -> None:
        """`names` gives each whole name's concepts. `usual` has our own names as they are spelt."""
        phrases: dict[_Words, frozenset[str]] = {}
        for name, concepts in names.items():
            if diagnoses := {each for each in concepts if not each.startswith(_NOT_DIAGNOSES)}:
                key = tuple(_TOKEN.findall(name))
                phrases[key] = phrases.get(key, frozenset()) | diagnoses
        self._phrases = Phrases(phrases | dict.fromkeys(map(_tokens, _LOOK_ALIKES), frozenset()))
        # "PAD" is a disease and "pad" is not, so a short abbreviation must be in capitals.
        self._abbreviations = {name.lower() for name in usual if _ABBREVIATION.fullmatch(name)}

    def find(self, text: str) -> frozenset[str]:
        found: frozenset[str] = frozenset()
        for sentence in SENTENCE_END.split(text):
            in_capitals = {word.lower() for word in _ABBREVIATION.findall(sentence)}
            for (first, *rest), concepts in self._undismissed(_tokens(sentence)):
                if rest or first not in self._abbreviations or first in in_capitals:
                    found |= concepts
        return found

    def _undismissed(self, tokens: _Words) -> Iterator[tuple[_Words, frozenset[str]]]:
        dismissing = about_a_relative = in_a_list = False
        is_a_list, read_to = "or" in tokens, 0
        for start, end, concepts in self._phrases.spans(tokens):
            for place in range(read_to, start):
                word, before = tokens[place], tokens[place - 1] if place else ""
                if word in _RELATIVES:
                    about_a_relative = True
                elif word in _NEGATIONS or word in _DOUBTS:
                    # In "stroke prevention in AF" the word has done its work on the name before.
                    is_spent = 0 < read_to == place and word in _OF_THE_NAME_BEFORE
                    dismissing, in_a_list = dismissing or not is_spent, False
                elif word == ",":
                    # "No stroke, TIA or embolism" goes on. "Not treated, AF since May" does not.
                    dismissing = dismissing and (in_a_list or is_a_list)
                elif word == "for" and before in _LOOKING:
                    dismissing = True
                elif _starts_a_new_subject(word, before):
                    dismissing = False
            read_to, in_a_list = end, dismissing
            prefixed = start > 0 and tokens[start - 1] in _PREFIXES
            if dismissing or about_a_relative or prefixed:
                continue
            if not _dismissed_by(tokens[end : end + 6]):
                yield tokens[start:end], concepts


def _starts_a_new_subject(word: str, before: str) -> bool:
    """Whether a negation or doubt earlier in the sentence stops applying at this word."""
    if word in _FINDING:
        return before not in _NEGATIONS
    return word in _NEW_SUBJECT and not (word in ("for", "in") and before in _GOES_ON)


def _dismissed_by(following: _Words) -> bool:
    """Whether the words after a name deny it. "AF, not on warfarin" denies something else."""
    first, second, *_ = (*(word for word in following if word not in _FILLERS), "", "")
    if first in ("not", "no", "none", "never"):
        return not second or second in _NOT_SO
    if first in _OF_A_PROCEDURE:
        return not second.isalpha() or second in ("by", "for", "on", "but", "today")
    # In "AF, possible stroke" the word belongs to what comes next.
    starts_a_clause = following[:1] == (",",) and bool(second) and second != "out"
    return first in _AFTERWARDS and not starts_a_clause
