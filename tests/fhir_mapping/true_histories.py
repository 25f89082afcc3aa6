"""A patient's true course of anticoagulation, and how each kind of system would record it.

Dates are days before the export. A spell includes the day that it starts, and not its end.
"""

from dataclasses import dataclass
from itertools import pairwise

from tests.medicine_entries import bounded, dispense, given, period, stated, stay, ward_order
from tests.records import (
    APIXABAN_2_5,
    APIXABAN_5,
    WARFARIN,
    ago,
    concept_of,
    medication,
    medicine,
    referring,
    statement,
)

LONGEST_DAYS = 1500
RIVAROXABAN_20 = "1232086"
DRUGS = {
    WARFARIN: "drug_warfarin",
    APIXABAN_5: "drug_apixaban",
    APIXABAN_2_5: "drug_apixaban",
    RIVAROXABAN_20: "drug_rivaroxaban",
}


@dataclass(frozen=True)
class Spell:
    code: str
    start: int
    end: int | None
    """None if it still goes on at the export."""

    def covers(self, day):
        return self.start >= day and (self.end is None or day > self.end)

    def every(self, days):
        """The days on which it is renewed, issued or given."""
        return range(self.start, -1 if self.end is None else self.end, -days)

    def renewals(self, days):
        return pairwise([*self.every(days), self.end])


def true_history(random):
    """Spells with switches, changes of dose, stops and restarts between them."""
    spells, day = [], LONGEST_DAYS - random.randrange(400)
    while day >= 0:
        others = [code for code in DRUGS if not spells or code != spells[-1].code]
        end = day - random.randrange(60, 700)
        spells.append(Spell(random.choice(others), day, end if end > 0 else None))
        day = (end if end > 0 else -1) - random.choice([0, 0, random.randrange(30, 600)])
    return spells


def epic(spells):
    """Yearly orders by reference. A discontinued order has that day as the end of its bounds."""
    for code in DRUGS:
        yield medication(f"m{code}", code)
    for spell in spells:
        for start, end in spell.renewals(365):
            fill = {
                "numberOfRepeatsAllowed": 3,
                "expectedSupplyDuration": {"value": 90, "code": "d"},
                "validityPeriod": period(start, start - 365),
            }
            yield referring(
                f"Medication/m{spell.code}",
                status="active" if end is None else "stopped",
                on=ago(start),
                category=[concept_of("medicationrequest-category", "community")],
                dispenseRequest=fill,
                **bounded(start, end),
            )


def oracle(spells, dates_its_stops=True):
    """Home medicines as reported plans."""
    for spell in spells:
        yield medicine(
            spell.code,
            "active" if spell.end is None else "stopped",
            ago(spell.start),
            intent="plan",
            reportedBoolean=True,
            **bounded(spell.start, spell.end if dates_its_stops else None),
        )


def undated_stops(spells):
    """The worst case for an earlier date: each entry's status at the export, and no end."""
    return oracle(spells, dates_its_stops=False)


def gp_connect(spells):
    """A plan, its statement, and an issue every 28 days."""
    for number, spell in enumerate(spells):
        status = "active" if spell.end is None else "stopped"
        plan = {"reference": f"MedicationRequest/plan{number}"}
        month = {"expectedSupplyDuration": {"value": "28", "code": "d"}}
        whole = month | {"validityPeriod": period(spell.start, spell.end)}
        fields = {"id": f"plan{number}", "intent": "plan", "dispenseRequest": whole}
        yield medicine(spell.code, status, ago(spell.start), **fields)
        written = {"basedOn": plan, "dateAsserted": ago(spell.start), "taken": "unk"}
        yield stated(status, spell.start, spell.end, spell.code, **written)
        for day in spell.every(28):
            one = month | {"validityPeriod": period(day, None)}
            yield medicine(spell.code, "completed", ago(day), basedOn=plan, dispenseRequest=one)


def converted_ccda(spells):
    """Statements, with each summary's copy of those that were active when it was made."""
    for spell in spells:
        yield stated(
            "active" if spell.end is None else "completed", spell.start, spell.end, spell.code
        )
        for day in spell.every(400)[1:]:
            yield statement(
                spell.code, effectivePeriod=period(spell.start, None), dateAsserted=ago(day)
            )


def hospital(spells):
    """Finished orders with their periods and doses given, each in an inpatient Encounter."""
    for spell in spells:
        for number, (start, end) in enumerate(spell.renewals(60)):
            name, last = f"{spell.start}-{number}", 0 if end is None else end
            link = {"reference": f"Encounter/{name}"}
            yield stay(start, last, name=name)
            status = "completed" if number % 2 else "stopped"
            yield ward_order(start, last, status, spell.code, encounter=link)
            yield given(start, code=spell.code, context=link)


def pharmacy(spells):
    """Only the fills, every 30 days."""
    for spell in spells:
        for day in spell.every(30):
            yield dispense(day, 30, spell.code)


STYLES = (epic, oracle, gp_connect, converted_ccda, hospital, pharmacy, undated_stops)
