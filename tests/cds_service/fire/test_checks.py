import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cds_service.fire import check_discovery, check_reply
from tests.cds_service.fire.sample import card

REQUEST = {
    "resourceType": "ServiceRequest",
    "status": "draft",
    "intent": "proposal",
    "subject": {"reference": "Patient/p1"},
}
CREATE = {"type": "create", "description": "Order", "resource": REQUEST}
LINK = {"label": "App", "url": "https://example.org/launch", "type": "smart"}


def suggesting(*actions, behaviour="any"):
    suggestion = {"label": "Do", "actions": list(actions)}
    return card(suggestions=[suggestion], selectionBehavior=behaviour)


def ordering(**fields):
    return suggesting({**CREATE, "resource": REQUEST | fields})


def test_valid_replies_pass():
    full = suggesting(CREATE) | {"summary": "x" * 139, "links": [LINK], "later": "field"}
    assert check_reply({"cards": [full]}, "epic") == check_reply({"cards": []}) == []


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (card(summary="x" * 140), "summary: has 140 characters"),
        (card(summary=""), "summary: is empty, and is required"),
        (card(summary=3), "summary: must be a string"),
        (card(indicator="hard-stop"), "indicator: 'hard-stop' is not one of"),
        (card(source={"url": "https://example.org"}), "source.label: is required"),
        (card(source={"label": "x", "url": "/about"}), "source.url: must be an absolute"),
        (card(detail=None), "detail: is empty, and must be left out"),
        (card(links=[]), "links: is empty"),
        (card(extension=["x"]), "extension: must be an object"),
        (card(suggestions=[{"label": "Do"}]), "selectionBehavior: is required"),
        (card(overrideReasons=[{"system": "urn:x", "code": "y"}]), "display: is required"),
        (card(links=[LINK | {"appContext": {"a": 1}}]), "appContext: must be a string"),
        (card(links=[LINK | {"appContext": "a", "type": "absolute"}]), "only on a smart link"),
        (card(links=[LINK | {"url": "javascript:x"}]), "url: must be an absolute"),
        (suggesting({"type": "create", "description": "x"}), "resource: is required to create"),
        (suggesting({"type": "delete", "description": "x"}), "resourceId: is required to delete"),
        (suggesting(CREATE | {"type": "update"}), "resource.id: is required"),
        (ordering(status="pending"), "resource.status: 'pending'"),
        (ordering(resourceType="Order"), "'Order' is not a FHIR R4 resource type"),
        (ordering(code={"concept": {"text": "R5"}}), "resource.code.concept"),
        (ordering(note=[]), "resource.note: is empty"),
        (
            card(
                suggestions=[{"label": "Do", "isRecommended": True}] * 2,
                selectionBehavior="at-most-one",
            ),
            "only one may be recommended",
        ),
    ],
)
def test_each_rule_names_its_field(bad, problem):
    (found,) = check_reply({"cards": [card(), bad]})
    assert found.startswith("cards[1].") and problem in found


def test_the_reply_as_a_whole():
    assert check_reply({}) == ["cards: is required"]
    assert check_reply([]) == ["reply: must be an object"]
    assert check_reply({"cards": [card(uuid="a")] * 2}) == ["cards.uuid: a is used twice"]
    assert len(check_reply({"cards": [{}], "systemActions": []})) == 4


@pytest.mark.parametrize(
    ("ehr", "limited"),
    [
        ("epic", suggesting(CREATE, behaviour="at-most-one")),
        ("epic", suggesting(CREATE, CREATE)),
        ("epic", suggesting({**CREATE, "type": "update", "resource": REQUEST | {"id": "1"}})),
        ("epic", card(source={"label": "x", "topic": {"system": "urn:x", "code": "a-b"}})),
        ("oracle", card(links=[LINK | {"appContext": "a"}])),
    ],
)
def test_a_vendors_limits_apply_only_to_it(ehr, limited):
    assert check_reply({"cards": [limited]}) == []
    assert len(check_reply({"cards": [limited]}, ehr)) == 1


def test_discovery():
    service = {"id": "a", "hook": "patient-view", "description": "A"}
    assert check_discovery({"services": [service, service | {"hook": "order-sign"}]}) == []
    assert "listed twice" in check_discovery({"services": [service, service]})[0]
    assert "prefetch.p" in check_discovery({"services": [service | {"prefetch": {"p": 1}}]})[0]


KEYS = st.sampled_from(["source", "suggestions", "actions", "resource", "type", "uuid", "links"])
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "create", "x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(JUNK)
def test_junk_is_reported_and_never_raises(junk):
    assert check_reply({"cards": [junk]}, "epic")
