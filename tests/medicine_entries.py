"""Builders for the entries on a drug's timeline. Dates are days before the tests' today."""

from fhir_mapping.chart import Chart
from fhir_mapping.predictors import taking
from tests.records import (
    APIXABAN_5,
    RXNORM,
    TODAY,
    ago,
    concept,
    medicine,
    record_of,
    resource,
    statement,
)


def period(start, end, time=""):
    days = {"start": start, "end": end}
    return {name: ago(day) + time for name, day in days.items() if day is not None}


def bounded(start, end):
    return {"dosageInstruction": [{"timing": {"repeat": {"boundsPeriod": period(start, end)}}}]}


def lasting(days):
    length = {"value": days, "code": "d"}
    return {"dosageInstruction": [{"timing": {"repeat": {"boundsDuration": length}}}]}


def supply(days=None, refills=None, valid_until=None):
    fields = {
        "expectedSupplyDuration": days and {"value": days, "code": "d"},
        "numberOfRepeatsAllowed": refills,
        "validityPeriod": period(None, valid_until) or None,
    }
    return {"dispenseRequest": {name: each for name, each in fields.items() if each is not None}}


def stated(status, start, end=None, code=APIXABAN_5, **fields):
    return statement(code, status, effectivePeriod=period(start, end), **fields)


def dispense(on, days=30, code=APIXABAN_5, status="completed", **fields):
    return resource(
        "MedicationDispense",
        status=status,
        medicationCodeableConcept=concept(code, RXNORM),
        whenHandedOver=None if on is None else ago(on),
        daysSupply=days and {"value": days},
        **fields,
    )


def given(on, status="completed", code=APIXABAN_5, **fields):
    return resource(
        "MedicationAdministration",
        status=status,
        medicationCodeableConcept=concept(code, RXNORM),
        effectiveDateTime=f"{ago(on)}T08:00:00Z",
        **fields,
    )


def ward_order(start, end, status="completed", code=APIXABAN_5, **fields):
    """As a hospital exports it, with its start and stop in the validity period."""
    validity = {"validityPeriod": period(start, end, "T09:00:00Z")}
    return medicine(code, status, ago(start), dispenseRequest=validity, **fields)


def stay(start, end, setting="IMP", name="stay"):
    kind = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActCode", "code": setting}
    fields = {"id": name, "status": "finished", "class": kind, "period": period(start, end)}
    return resource("Encounter", **fields)


def history(*entries, drug="apixaban", now=None):
    return taking.history(Chart(record_of(*entries), TODAY, now=now), f"drug_{drug}")


def order(days_ago, status="active", code=APIXABAN_5, **fields):
    return medicine(code, status, ago(days_ago), **fields)


def valid(start, end):
    return {"dispenseRequest": {"validityPeriod": period(start, end)}}


def stopped(began, ended, code=APIXABAN_5, **fields):
    return order(began, "stopped", code, **bounded(began, ended), **fields)
