"""`riskcards config probe` against servers whose limits are known."""

import re
import tomllib
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from benchmarks.generate import AS_OF, concept, quantity, term
from benchmarks.invented_codes import LOINC, SNOMED
from benchmarks.long_charts import long_chart
from cds_service.cli import app as cli
from cds_service.fire import SERVERS, Behaviour, fhir_server
from tests.long_histories import result
from tests.servers import Reply, serve

TOKEN = "a-token-that-is-never-shown"
CHART = long_chart("overdosed", referenced=True)
QUICK = Behaviour().instant()


def run(base, *more, patients=("p1",), token=TOKEN, deadline="60"):
    arguments = ["config", "probe", "--server", base, "--patient", *patients, f"--as-of={AS_OF}"]
    variables = {"FHIR_ACCESS_TOKEN": token, "RISKCARDS_FETCH_DEADLINE": deadline}
    return CliRunner().invoke(cli, [*arguments, *map(str, more)], env=variables)


def probed(server=QUICK, records=CHART, *more, ehr="standard", **options):
    with fhir_server(records, server, delay=not isinstance(server, str), ehr=ehr, token=TOKEN) as s:
        return run(s.url, *more, **options)


def settings_text(outcome):
    return outcome.stdout.partition("Settings to use\n")[2].replace("No change is needed.", "")


def settings(outcome):
    return tomllib.loads(settings_text(outcome))


def test_an_ordinary_server_needs_nothing():
    outcome = probed(records=[CHART, long_chart("no-af", patient_id="p2")], patients=("p1", "p2"))
    assert (outcome.exit_code, settings(outcome)) == (0, {})
    assert "Observation: by default 50 to a page, oldest first.\n  Works: _sort" in outcome.stdout
    assert re.search(r"\(ended\) +[\d.]+ s +[\d.]+ s +294 +200 +newest first", outcome.stdout)
    assert "af-anticoagulation for p2" in outcome.stdout
    assert not re.search("Refused|Ignored|Loses", outcome.stdout)


@pytest.mark.parametrize(
    ("server", "said", "parameters"),
    [
        ("refuses-sort", "Refused: _sort", ["_sort"]),
        ("refuses-count", "Refused: _count", ["_count"]),
        ("demands-intent", "Refused: a search with no intent", ["no-intent"]),
        ("ignores-sort", "Ignored: _sort", None),
        ("ignores-count", "Ignored: _count", None),
        (
            "only-pages-by-10",
            "by default 10 to a page, oldest first.\n  Works: _sort, _count",
            None,
        ),
        ("newest-first", "by default 50 to a page, newest first", None),
        (replace(QUICK, ignores=("date", "_include")), "Ignored: date bounds", None),
        (replace(QUICK, refuses=("date",)), "Refused: date bounds", None),  # Orders take theirs.
        (replace(QUICK, ignores=("combo-code",)), "Ignored: combo-code", ["combo-code"]),
        (replace(QUICK, needs_system=True), "Loses results: codes with no system", ["bare-codes"]),
    ],
)
def test_each_limit_is_named_with_its_setting(server, said, parameters):
    outcome = probed(server)
    assert said in outcome.stdout
    assert settings(outcome).get("unsupported_parameters") == parameters
    assert "Problems\nNone." in outcome.stdout


@pytest.mark.parametrize("ehr", ["standard", "epic", "oracle"])
def test_the_settings_that_it_gives_are_valid_and_leave_nothing_to_change(ehr, tmp_path):
    server = replace(SERVERS["lacks-types"].instant(), refuses=("_sort",), needs_intent=True)
    server = replace(server, refuses=()) if ehr == "oracle" else server  # Its imitation sorts.
    first = probed(server, ehr=ehr)
    assert (first.exit_code, "Device" in settings(first)["unsupported_resources"]) == (1, True)
    (tmp_path / "site.toml").write_text(settings_text(first))
    second = probed(server, CHART, "--config", tmp_path / "site.toml", ehr=ehr)
    assert second.exit_code == 0, second.stdout


def test_a_type_that_the_advice_turns_on_is_a_problem_and_never_a_setting():
    outcome = probed(replace(QUICK, lacks=("Observation",)))
    assert "- Observation cannot be searched: the server answered 404." in outcome.stdout
    assert (outcome.exit_code, settings(outcome)) == (1, {})


def test_a_diagnosis_coded_as_an_observation_calls_for_its_setting(tmp_path):
    records = [CHART, result("p1", "tia", concept(SNOMED, "266257000", "TIA"))]
    outcome = probed(QUICK, records)
    assert f"1 x Observation {SNOMED}|266257000" in outcome.stdout
    assert settings(outcome) == {"coded_observations": True}
    (tmp_path / "site.toml").write_text(settings_text(outcome))
    assert probed(QUICK, records, "--config", tmp_path / "site.toml").exit_code == 0


def test_a_result_in_a_local_panel_is_missed_only_without_combo_code():
    part = {"code": concept(LOINC, "777-3", "Platelets"), "valueQuantity": quantity(43, "10*3/uL")}
    records = [CHART, result("p1", "panel", concept("urn:lab", "FBC", "Count"), component=[part])]
    assert probed(QUICK, records).exit_code == 0
    outcome = probed(replace(QUICK, refuses=("combo-code",)), records)
    assert f"- An Observation (urn:lab|FBC, {LOINC}|777-3) is not found" in outcome.stdout


def test_a_slow_server_calls_for_a_longer_deadline():
    outcome = probed(replace(QUICK, request_seconds=0.03), CHART[:200], deadline="0.01")
    assert settings(outcome)["fetch_deadline"] > 0.03


def test_the_report_holds_no_patient_data_token_or_words_of_the_servers():
    def answer(request):
        said = {"severity": "error", "code": "invalid", "diagnostics": f"Edith {TOKEN}"}
        return Reply({"resourceType": "OperationOutcome", "issue": [said]}, 403)

    routes = {"/Patient/p1": Reply(CHART[0]), "/Condition": answer}
    with serve(routes) as server:
        refused = run(server.url)
    assert "Grant a scope to read Condition" in refused.stdout
    missed = result("p1", "tia", concept(SNOMED, "266257000", "Edith's funny turn"))
    for report in (refused.output, probed(QUICK, [CHART, missed]).output):
        assert not re.search(rf"Edith|Example|p1-|\d{{4}}-\d\d-\d\d|{TOKEN}", report)
    assert {request.method for request in server.received} == {"GET"}


def test_a_search_that_sends_other_patients_is_not_read_further():
    family = {"resourceType": "FamilyMemberHistory", "id": "f", "status": "completed"}
    family |= {"patient": {"reference": "Patient/p9"}, "relationship": term("v3-RoleCode", "MTH")}
    page = {"resourceType": "Bundle", "entry": [{"resource": family}]}
    page["link"] = [{"relation": "next", "url": "More"}]
    with serve({"/Patient/p1": Reply(CHART[0]), "/FamilyMemberHistory": Reply(page)}) as server:
        outcome = run(server.url)
    assert "FamilyMemberHistory: the search ignores `patient`." in outcome.stdout
    assert "/More" not in [request.path for request in server.received]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"token": "stale"}, "FHIR_ACCESS_TOKEN"), ({"patients": ("p1", "p7")}, "Patient/p7")],
)
def test_a_patient_who_cannot_be_read_stops_it(options, message):
    outcome = probed(**options)
    assert (outcome.exit_code, outcome.stdout) == (1, "")
    assert message in outcome.stderr


def test_a_server_that_the_settings_do_not_list_is_sent_nothing(tmp_path):
    with serve() as server:
        (tmp_path / "site.toml").write_text(f'fhir_bases = ["{server.url}/listed"]')
        outcome = run(f"{server.url}/other", "--config", tmp_path / "site.toml")
    assert (outcome.exit_code, server.received) == (2, [])
    assert "fhir_bases" in outcome.stderr
