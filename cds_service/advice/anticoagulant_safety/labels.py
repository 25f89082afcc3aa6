"""The US and EU labels' doses for the four DOACs in atrial fibrillation.

Every rule is from secondary copies of the labels, and none is checked against an original:
- EU: the 2024 ESC atrial fibrillation guideline (table 11), PMC6671778 (table 3) and public
  quotations of the product information.
- US: xareltohcp.com, ccjm.org, druglib.com and public quotations of the prescribing information.

Clearance is Cockcroft-Gault in mL/min, unrounded. Where a label's bands are whole numbers
("15-49", then "50 or more"), the lower band runs up to the start of the next.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Region = Literal["us", "eu"]
Doac = Literal["apixaban", "rivaroxaban", "edoxaban", "dabigatran"]


@dataclass(frozen=True, slots=True)
class DoseFacts:
    """None is unknown. On dialysis, creatinine and clearance are ignored."""

    age: float | None = None
    weight_kg: float | None = None
    creatinine_mg_dl: float | None = None
    clearance: float | None = None
    dialysis: bool = False
    interacting: frozenset[str] = frozenset()  # current medicines, from INTERACTING
    bleeding_risk: bool = False  # gastritis, oesophagitis, reflux or another raised risk


@dataclass(frozen=True, slots=True)
class Regimen:
    each_mg: float
    per_day: int

    @property
    def daily_mg(self) -> float:
        return self.each_mg * self.per_day

    @property
    def text(self) -> str:
        return f"{self.each_mg:g} mg {'once' if self.per_day == 1 else 'twice'} daily"


@dataclass(frozen=True, slots=True)
class Criterion:
    text: str
    met: bool | None
    optional: bool = False  # it allows the lower dose, and does not call for it


@dataclass(frozen=True, slots=True)
class Verdict:
    kidney_contraindication: str | None
    # A sentence, when the label rules the drug out beside another current medicine.
    interaction_contraindication: str | None
    # None when the label rules the drug out, or what is known does not settle the dose.
    expected: Regimen | None
    standard: Regimen  # the most that the label gives anybody
    reduced: Regimen  # and the least
    # The reduced dose, when it is not expected but an optional reason for it is met or unknown.
    lower_allowed: Regimen | None
    criteria: tuple[Criterion, ...]
    rule: str  # how the criteria combine: "2.5 mg twice daily with two of age, weight ..."


class _Test(NamedTuple):
    text: str
    met: Callable[[DoseFacts], bool | None]


def _at_least(needed: int, answers: Iterable[bool | None]) -> bool | None:
    known = list(answers)
    if known.count(True) >= needed:
        return True
    return None if known.count(True) + known.count(None) >= needed else False


def _age(text: str, test: Callable[[float], bool]) -> _Test:
    return _Test(f"Age {text}", lambda p: None if p.age is None else test(p.age))


def _clearance(text: str, test: Callable[[float], bool], on_dialysis: bool = False) -> _Test:
    def met(patient: DoseFacts) -> bool | None:
        if patient.dialysis:
            return on_dialysis
        return None if patient.clearance is None else test(patient.clearance)

    return _Test(f"Clearance {text}{', or dialysis' if on_dialysis else ''}", met)


def _taking(*drugs: str) -> _Test:
    concepts = {f"drug_{drug}" for drug in drugs}
    names = " or ".join(filter(None, (", ".join(drugs[:-1]), drugs[-1])))
    return _Test(f"Taking {names}", lambda p: not concepts.isdisjoint(p.interacting))


def _both(first: _Test, second: _Test) -> _Test:
    text = f"{first.text} and {second.text.lower()}"
    return _Test(text, lambda p: _at_least(2, (first.met(p), second.met(p))))


def _high_creatinine(patient: DoseFacts) -> bool | None:
    if patient.dialysis:
        return True
    return None if patient.creatinine_mg_dl is None else patient.creatinine_mg_dl >= 1.5


# The US dabigatran label's P-gp inhibitors, then those that the other labels name.
_P_GP = ("dronedarone", "ketoconazole", "verapamil", "amiodarone", "quinidine", "clarithromycin")
_P_GP_ELSEWHERE = ("ciclosporin", "erythromycin", "glecaprevir", "itraconazole", "ritonavir")
INTERACTING: tuple[str, ...] = tuple(sorted(f"drug_{d}" for d in (*_P_GP, *_P_GP_ELSEWHERE)))

BLEEDING_RISK = "Gastritis, oesophagitis, reflux or another bleeding risk"
_AGE_80 = _age("80 or over", lambda age: age >= 80)
_WEIGHT_60 = _Test(
    "Weight 60 kg or less", lambda p: None if p.weight_kg is None else p.weight_kg <= 60
)
_APIXABAN_THREE = (
    _AGE_80,
    _WEIGHT_60,
    _Test("Creatinine 1.5 mg/dL (133 µmol/L) or more, or dialysis", _high_creatinine),
)
# Combined P-gp and strong CYP3A4 inhibitors. The US apixaban label exempts clarithromycin.
_STRONG_INHIBITOR = _taking("ketoconazole", "itraconazole", "ritonavir")
_P_GP_INHIBITOR = _Test("Taking a P-gp inhibitor", _taking(*_P_GP, *_P_GP_ELSEWHERE).met)
_UNDER_15 = _clearance("under 15 mL/min", lambda c: c < 15, on_dialysis=True)
_15_TO_50 = _clearance("15–50 mL/min", lambda c: 15 <= c <= 50)
_NOT_ADVISED = (_UNDER_15, "does not advise {} on dialysis or at a clearance under 15 mL/min")
_NO_DOSE = (_UNDER_15, "gives no dose of {} on dialysis or at a clearance under 15 mL/min")


@dataclass(frozen=True, slots=True)
class _Label:
    standard: Regimen
    reduced: Regimen
    two_of: tuple[_Test, ...] = ()  # any two call for the reduced dose
    any_of: tuple[_Test, ...] = ()  # any one does
    optional: tuple[_Test, ...] = ()  # any one allows it
    kidney_limits: tuple[tuple[_Test, str], ...] = ()
    never_with: _Test | None = None


_APIXABAN = (Regimen(5, 2), Regimen(2.5, 2))
_RIVAROXABAN = (Regimen(20, 1), Regimen(15, 1))

# Only the US apixaban label gives a dose beside a strong inhibitor. For rivaroxaban and EU apixaban
# it is our choice to accept one as a prescriber's reason for the reduced dose.
_LABELS: dict[tuple[Region, Doac], _Label] = {
    ("us", "apixaban"): _Label(
        *_APIXABAN,
        two_of=_APIXABAN_THREE,
        any_of=(_STRONG_INHIBITOR,),
        never_with=_both(
            _STRONG_INHIBITOR,
            _Test(
                "Meeting two criteria for the reduced dose",
                lambda p: _at_least(2, (test.met(p) for test in _APIXABAN_THREE)),
            ),
        ),
    ),
    ("eu", "apixaban"): _Label(
        *_APIXABAN,
        two_of=_APIXABAN_THREE,
        any_of=(_clearance("15–29 mL/min", lambda c: 15 <= c < 30),),
        optional=(_STRONG_INHIBITOR,),
        kidney_limits=(_NOT_ADVISED,),
    ),
    ("us", "rivaroxaban"): _Label(
        *_RIVAROXABAN,
        any_of=(_clearance("50 mL/min or less", lambda c: c <= 50, on_dialysis=True),),
        optional=(_STRONG_INHIBITOR,),
    ),
    ("eu", "rivaroxaban"): _Label(
        *_RIVAROXABAN,
        any_of=(_clearance("15–49 mL/min", lambda c: 15 <= c < 50),),
        optional=(_STRONG_INHIBITOR,),
        kidney_limits=(_NOT_ADVISED,),
    ),
    ("us", "edoxaban"): _Label(
        Regimen(60, 1),
        Regimen(30, 1),
        any_of=(_15_TO_50,),
        kidney_limits=(
            _NO_DOSE,
            (
                _clearance("over 95 mL/min", lambda c: c > 95),
                "says not to use {} in atrial fibrillation at a clearance over 95 mL/min",
            ),
        ),
    ),
    ("eu", "edoxaban"): _Label(
        Regimen(60, 1),
        Regimen(30, 1),
        any_of=(
            _15_TO_50,
            _WEIGHT_60,
            _taking("ciclosporin", "dronedarone", "erythromycin", "ketoconazole"),
        ),
        kidney_limits=(_NOT_ADVISED,),
    ),
    ("us", "dabigatran"): _Label(
        Regimen(150, 2),
        Regimen(75, 2),
        any_of=(
            _clearance("15–30 mL/min", lambda c: 15 <= c <= 30),
            _both(
                _clearance("30–50 mL/min", lambda c: 30 <= c <= 50),
                _taking("dronedarone", "ketoconazole"),
            ),
        ),
        kidney_limits=(
            _NO_DOSE,
            (
                _both(_clearance("under 30 mL/min", lambda c: c < 30), _P_GP_INHIBITOR),
                "says to avoid {} with a P-gp inhibitor at a clearance under 30 mL/min",
            ),
        ),
    ),
    ("eu", "dabigatran"): _Label(
        Regimen(150, 2),
        Regimen(110, 2),
        any_of=(_AGE_80, _taking("verapamil")),
        optional=(
            _age("75–79", lambda age: 75 <= age < 80),
            _clearance("30–50 mL/min", lambda c: 30 <= c <= 50),
            _Test(BLEEDING_RISK, lambda p: p.bleeding_risk),
        ),
        kidney_limits=(
            (
                _clearance("under 30 mL/min", lambda c: c < 30, on_dialysis=True),
                "contraindicates {} on dialysis or at a clearance under 30 mL/min",
            ),
        ),
        never_with=_taking(
            "ketoconazole", "ciclosporin", "itraconazole", "dronedarone", "glecaprevir"
        ),
    ),
}


def check_label(region: Region, drug: Doac, patient: DoseFacts) -> Verdict:
    """What the label says for this patient. An unknown input matters only if it could decide."""
    label = _LABELS[region, drug]
    the_label = f"The {region.upper()} label"
    kidney = next(
        (f"{the_label} {says.format(drug)}." for t, says in label.kidney_limits if t.met(patient)),
        None,
    )
    interaction = None
    if label.never_with and label.never_with.met(patient):
        interaction = f"{the_label} rules out {drug} for a patient {label.never_with.text.lower()}."

    two_of = [Criterion(test.text, test.met(patient)) for test in label.two_of]
    any_of = [Criterion(test.text, test.met(patient)) for test in label.any_of]
    optional = [Criterion(test.text, test.met(patient), optional=True) for test in label.optional]
    reduce = _at_least(1, (_at_least(2, (c.met for c in two_of)), *(c.met for c in any_of)))
    usable = kidney is None and interaction is None
    expected = {True: label.reduced, False: label.standard, None: None}[reduce]
    may_reduce = not reduce and any(c.met is not False for c in optional)
    how = "two of age, weight and creatinine, or one other criterion" if two_of else "any criterion"
    return Verdict(
        kidney_contraindication=kidney,
        interaction_contraindication=interaction,
        expected=expected if usable else None,
        standard=label.standard,
        reduced=label.reduced,
        lower_allowed=label.reduced if usable and may_reduce else None,
        criteria=(*two_of, *any_of, *optional),
        rule=f"{label.standard.text}, reduced to {label.reduced.text} with {how}",
    )
