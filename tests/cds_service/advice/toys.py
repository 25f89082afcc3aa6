"""A toy topic and a toy rule, written as real ones are."""

from dataclasses import replace

from cds_service.advice.anticoagulant_safety.treatments import ANTICOAGULATION
from cds_service.advice.concerns import Grounds
from cds_service.advice.model import Advice, Summary
from cds_service.advice.rule import PASSED, WARNING, Message, Source, found, rule
from cds_service.advice.topic import CardTopic, Listing, Topic
from cds_service.advice.topics import TOPICS
from cds_service.advice.worklist import Row, Worklist

SNORES = Message("{Subject} with sleep apnoea: a toy finding")


@rule(
    "toy-rule",
    "Sleep apnoea",
    about=ANTICOAGULATION,
    chart=WARNING,
    order=WARNING,
    source=Source("A test"),
)
def toy_rule(sleep_apnoea):
    """Sleep apnoea is on record."""
    return found(SNORES) if sleep_apnoea else PASSED


def decide(assessment):
    if not assessment.chart["sleep_apnoea"].value:
        return Advice("not-applicable", ("No sleep apnoea.",), applies=False)
    return Advice("snores", ("Sleep apnoea.",), headline="A toy card", indicator="info")


TOY = Topic(
    "toy",
    "Toy",
    predictors=("sleep_apnoea",),
    decide=decide,
    explain=lambda assessment, advice: Summary("A toy basis."),
    listing=Listing("toy-service", "patient-view", "Toy", "A toy."),
    card=CardTopic("toy", "Toy"),
    worklist=Worklist(
        "toy.csv",
        ("Reason",),
        lambda assessment, advice, shared: (
            [Row([0], [advice.headline], Grounds(0, frozenset()))] * advice.applies
        ),
    ),
)


def add():
    """Does what a line in `TOPICS` and a line in a topic's rules would."""
    safety = TOPICS["anticoagulant_safety"]
    TOPICS[safety.id] = replace(safety, rules=(toy_rule, *safety.rules))
    TOPICS[TOY.id] = TOY
