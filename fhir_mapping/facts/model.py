"""What is kept of a resource. A fact is the same on any as-of date, and can be serialised."""

from typing import Literal

from msgspec import Struct

from fhir_mapping.dates import When


class Item(Struct, frozen=True, gc=False, array_like=True, tag=True):
    pass


class Fact(Item, frozen=True):
    concepts: frozenset[str]
    reference: str
    label: str
    when: When | None

    @property
    def text(self) -> str:
        return self.label

    @property
    def note(self) -> str | None:
        """What a reader of the evidence should also know."""
        return None


def _note(status: str | None, by_name: bool) -> str | None:
    return ", ".join(filter(None, (status, "matched by name" if by_name else None))) or None


_ORIGINS = {
    None: None,
    "encounter": "dated by its encounter",
    "repeat": "coded again at a clinic visit",
    "reason": "the reason for an order",
}


IN_WORDS = "possible_from_words"
"""Among the concepts of a diagnosis that only its words suggest. It is shown and never counts."""
AF_HINT = "af_hint"
"""The only concept of an entry whose free text suspects AF, or names it in passing."""


class Diagnosis(Fact, frozen=True):
    """A diagnosis, a procedure that was done, a coded finding or an allergy."""

    recorded: When | None = None
    """When it was written down, where that is given apart from when it happened."""
    status: str | None = None
    """Its status, such as "resolved" or "provisional". It is None if active and confirmed."""
    certain: bool = True
    by_name: bool = False
    category: Literal["problem", "encounter"] | None = None
    abated: When | None = None
    encounter: str | None = None
    """The id of its Encounter. Kept only if the resource does not say when it happened."""
    vague_onset: Literal["age", "words"] | None = None
    """How the onset was given, if not as a date."""
    origin: Literal["encounter", "repeat", "reason"] | None = None
    """Set if it is dated by its Encounter, repeats an earlier event, or is an order's reason."""

    @property
    def note(self) -> str | None:
        status = ", ".join(filter(None, (self.status, _ORIGINS[self.origin])))
        if IN_WORDS in self.concepts:
            return ", ".join(filter(None, (status, "possible, from its words alone")))
        return _note(status, self.by_name)


def rounded(number: float) -> str:
    return f"{round(number, 2 if abs(number) < 10 else 1):g}"


class Measurement(Fact, frozen=True):
    """A result in its measure's unit. `low` and `high` differ for one such as ">60"."""

    low: float
    high: float
    result: float | str
    """The result as the laboratory gave it, in `unit`. This is what a clinician should see."""
    unit: str = ""
    problem: str | None = None
    """Why it cannot be used. The bounds then mean nothing."""
    recorded: When | None = None
    """When it was issued. Set only by a reader that was asked for entry dates."""
    by_name: bool = False

    @property
    def as_reported(self) -> str:
        """The result with its unit."""
        result = self.result if isinstance(self.result, str) else rounded(self.result)
        return f"{result}{'' if self.unit == '%' else ' '}{self.unit}".rstrip()

    @property
    def text(self) -> str:
        return f"{self.label} {self.as_reported}".rstrip()

    @property
    def note(self) -> str | None:
        return _note(self.problem, self.by_name)


MedicineStatus = Literal["active", "completed", "stopped", "not-taken", "held", "unknown"]
MedicineKind = Literal["order", "plan", "statement", "dispense", "administration", "draft"]
_STATUS_NOTES = {
    "active": None,
    "not-taken": "not taken",
    "held": "on hold",
    "unknown": "status unknown",
}
_KIND_NOTES = {"dispense": "dispensed", "administration": "given"}


class Medicine(Fact, frozen=True):
    """One entry about a medicine. `predictors.taking` weighs a drug's entries together."""

    status: MedicineStatus
    names: tuple[str, ...] = ()
    by_name: bool = False
    strength_mg: float | None = None
    ingredient: str = ""
    """Which drug it is, where its concept is a class such as the NSAIDs."""
    medication: str | None = None
    """The reference to its Medication, while that has not been found."""
    kind: MedicineKind = "statement"
    """An order is a prescription or an issue. A plan authorises issues or lists a home medicine."""
    inpatient: bool = False
    encounter: str | None = None
    """The id of its Encounter, unless the entry itself shows that it is for use at home."""
    starts: When | None = None
    """This and `ends` are a request's validity period, or another entry's effective period."""
    ends: When | None = None
    supply_days: float | None = None
    quantity: float | None = None
    refills: int | None = None
    dosage: bytes = b""
    """Raw JSON, read only for the few medicines whose dose matters."""
    based_on: tuple[str, ...] = ()
    """The ids of the requests that it was issued, dispensed or stated under."""
    recorded: When | None = None
    """When a statement was made. For an order, set only by a reader asked for entry dates."""
    remark: str | None = None
    """What the drug's timeline made of it. Set only on the copies shown as evidence."""

    @property
    def note(self) -> str | None:
        supplied = self.status == "completed" and (self.supply_days or self.quantity)
        status = "issued" if supplied else _STATUS_NOTES.get(self.status, self.status)
        return _note(self.remark or _KIND_NOTES.get(self.kind, status), self.by_name)


class Product(Item, frozen=True):
    """Which drug a medicine is. With no concepts, it is identified and of no interest to us."""

    concepts: frozenset[str]
    names: tuple[str, ...]
    by_name: bool = False
    strength_mg: float | None = None
    ingredient: str = ""
    parts: tuple[str, ...] = ()
    """References to the Medications that it is made of, where only they can say what it is."""


Setting = Literal["inpatient", "emergency", "clinic"]


class Visit(Item, frozen=True):
    """An Encounter that took place. `linking.span_of` parses its dates."""

    id: str
    setting: Setting | None
    start: str | None
    end: str | None
    diagnoses: tuple[str, ...] = ()
    """The ids of the Conditions and Procedures that it lists."""


class Link(Struct, frozen=True, gc=False, array_like=True):
    """A reference to a practice or a clinician. It has at least one of its two parts."""

    reference: str | None
    display: str | None


class Person(Item, frozen=True):
    id: str
    name: str | None
    identifier: str | None
    """The number that staff know the patient by."""
    female: bool | None
    born: When | None
    deceased: bool
    died: When | None
    postcode: str | None
    areas: tuple[str, ...]
    replaces: tuple[str, ...]
    """Ids of records that were merged into this one."""
    inactive: bool = False
    replaced_by: tuple[str, ...] = ()
    """The id of the record that this one was merged into."""
    organisation: Link | None = None
    practitioners: tuple[Link, ...] = ()
    """The general practitioners, who may be people or practices."""
    phone: str | None = None
    email: str | None = None
    address: str | None = None
    """The postal address on one line, with its postcode."""


class Gap(Item, frozen=True):
    """Something that the record does not show.

    Its sources are incomplete when `unread` (a search or a file) or `skipped` (one resource).
    A `caveat` is shown, and leaves them complete.
    """

    kind: Literal["unread", "skipped", "caveat"]
    sources: frozenset[str]
    text: str


class Entries(Item, frozen=True):
    """The first and last day on which some of a patient's resources were written, on any matter."""

    first: int
    last: int


UnmatchedKind = Literal["diagnoses", "results"]


class Unmatched(Item, frozen=True, omit_defaults=True):
    """A diagnosis or result that is none of our concepts, as far as it can be read."""

    kind: UnmatchedKind
    code: str
    unread_in: str | None = None
    """Its code system, if the code cannot be read."""
    sources: frozenset[str] = frozenset()
    """The searches that it could then belong to."""
    is_plain_english: bool = False
    """Whether an unread diagnosis has a name that we could have recognised."""


RecordItem = Unmatched | Diagnosis | Measurement | Medicine | Person | Gap | Entries | Visit
