"""Bytes to cards in one process, beside json.loads of the same bytes; and how that scales."""

import gc
import json
import time
import tracemalloc
from statistics import median

import msgspec

from benchmarks import calls
from benchmarks.generate import AS_OF
from cds_service.advice.services import SERVICES
from cds_service.advice.site import Site
from cds_service.hooks.call import answer
from tests.records import APIXABAN_5, WARFARIN, ago, hook_request, issue

ROUNDS = 5
SITE = Site()


def cards(body, service=SERVICES["af-anticoagulation"]):
    reply = answer(service, body, SITE, AS_OF, "https://cds.example.org")
    return msgspec.json.encode({"cards": [alert.card for alert in reply.alerts]})


def order_cards(body):
    return cards(body, SERVICES["anticoagulant-order-check"])


def scan(body):
    return msgspec.json.decode(body, type=msgspec.Raw)


def cpu_ms(jobs, bodies, rounds=ROUNDS):
    """Each job's median CPU for one body, over rounds in which the jobs take turns."""
    bodies = bodies * max(1, 5_000_000 // sum(map(len, bodies)))
    taken = [[] for _ in jobs]
    for _ in range(rounds + 1):
        for job, times in zip(jobs, taken, strict=True):
            gc.collect()
            gc.disable()  # collections would treble the time of json.loads, and flatter us
            started = time.process_time()
            for body in bodies:
                job(body)
            times.append((time.process_time() - started) * 1000 / len(bodies))
            gc.enable()
    return [median(times[1:]) for times in taken]


def bytes_to_cards(seed, sizes):
    yield "Record", "Resources", "KB", "Scan ms", "json.loads ms", "Cards ms", "Of json.loads"
    for kind in calls.KINDS:
        for size in sizes:
            bodies = calls.patient_views(kind, size, seed)
            assert all(kind.is_answered_by(cards(body)) for body in bodies)
            floor, loads, ours = cpu_ms((scan, json.loads, cards), bodies)
            yield kind.name, size, len(bodies[0]) // 1000, floor, loads, ours, ours / loads


def order_check(seed, sizes):
    yield "Draft order", "Resources", "Cards ms"
    for name, drug in (
        ("Apixaban, too high a dose", APIXABAN_5),
        ("Not an anticoagulant", "314076"),
    ):
        for size in sizes:
            records = (calls.untreated(size, seed + n) for n in range(calls.PATIENTS))
            bodies = [calls.order_sign(record, drug) for record in records]
            assert all((b"summary" in order_cards(b)) == (drug == APIXABAN_5) for b in bodies)
            yield name, size, *cpu_ms((order_cards,), bodies)


def _many_orders(count, seed):
    record = calls.untreated(50, seed)
    subject = {"reference": f"Patient/{record[0]['id']}"}
    drugs = (WARFARIN, APIXABAN_5, "2123076", "314076")
    return record + [issue(drugs[n % 4], ago(n % 900), subject=subject) for n in range(count)]


def scaling(seed):
    yield "Record", "Resources", "MB", "Cards ms", "µs a resource", "Peak MB allocated"
    for name, make in (("Mixed", calls.untreated), ("Medication orders", _many_orders)):
        for size in (5_000, 50_000):
            body = calls.encoded(hook_request(*make(size, seed)))
            (taken,) = cpu_ms((cards,), [body], rounds=3)
            tracemalloc.start()
            cards(body)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield name, size, len(body) / 1e6, taken, taken * 1000 / size, peak / 1e6
