"""Several sources, where each patient belongs, and what is known to be missing from an export."""

import gzip
import json

import pytest

from cds_service.advice.site import Site
from cds_service.cohort.names import named_sources
from cds_service.cohort.pipeline import open_cohort
from cds_service.cohort.workers import Workers
from tests import records as r
from tests.cds_service.cohort.people import REFERENCED, TWO, WARFARIN, WELL, person, with_af, write
from tests.cds_service.cohort.test_pipeline import same_as_assess

SIMVASTATIN = WARFARIN | {"code": r.concept("314231", r.RXNORM)}
UNSURE = [("treated", "verify-record"), ("untreated", "verify-record")]


def test_sources_keep_their_patients_and_medications_apart(cohort, tmp_path):
    north = write(tmp_path / "north", *WELL, *with_af("1001", REFERENCED), WARFARIN)
    south = write(tmp_path / "south", *WELL, *with_af("1001", REFERENCED, age=80), SIMVASTATIN)
    run = cohort(north, south, "--risk-assessments")
    assert run.status == 0
    assert {
        (row["source"], row["age"], row["anticoagulation"])
        for row in run.rows("scores")
        if row["patient"] == "1001"
    } == {("north", "70", "treated"), ("south", "80", "recommend-review")}
    lines = (run.out / "RiskAssessment.ndjson").read_text().splitlines()
    assert len({json.loads(line)["id"] for line in lines}) == 4


def test_one_sources_loss_is_no_others(cohort, tmp_path):
    north = write(tmp_path / "north", *WELL, *with_af("a"))
    south = write(tmp_path / "south", *with_af("b", r.weight(70)))
    run = cohort(north, south)
    assert run.outcomes() == [("a", "recommend-review"), ("b", "verify-record")]
    assert run.record["problems"] == ["The export holds no medicines at all, in south."]


def test_a_source_with_nobody_does_not_empty_its_part_of_the_lists(cohort, tmp_path):
    north, south = (write(tmp_path / name, *TWO) for name in ("north", "south"))
    before = cohort(north, south).results
    (south / "Patient.ndjson").unlink()
    run = cohort(north, south)
    assert (run.status, run.results) == (1, before)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["june/north", "june/south/"], ["north", "south"]),
        (["north/june", "south/june"], ["north", "south"]),
        (["north-2026-06", "south-2026-06"], ["north", "south"]),
        (["June north", "June south"], ["north", "south"]),
        (["st-may", "st-jude"], ["st-may", "st-jude"]),
        (["High Street=a/x", "b/x"], ["High Street", "x"]),
        (["https://ehr.example/north/R4", "https://ehr.example/south/R4"], ["north", "south"]),
    ],
)
def test_a_source_is_named_by_what_tells_it_apart(given, names):
    assert list(named_sources(given)) == names


def test_a_source_given_twice_is_refused(cohort, export_of):
    folder = export_of(*TWO)
    assert cohort(folder, f"again={folder}/").status == 2


def test_a_folder_name_that_is_not_utf_8(cohort, tmp_path):
    assert cohort(write(tmp_path / "donn\udce9es", *TWO)).status == 0


def places(members, site):
    return [(member.key, member.practice, member.clinician) for member in members]


def test_practice_and_clinician_by_resource_then_display_then_source(tmp_path):
    def to(reference, display=None):
        return {"reference": reference, "display": display}

    def hill(name):
        number = [{"system": "urn:ods", "value": "A1"}]
        return {"resourceType": "Organization", "id": "1", "name": name, "identifier": number}

    doctor = {"resourceType": "Practitioner", "id": "1", "name": [{"text": "Ada Healer"}]}
    role = {"resourceType": "PractitionerRole", "id": "1"}
    role |= {"practitioner": to("Practitioner/1"), "organization": to("Organization/1")}
    links = {
        "both": (to("Organization/1", "Old name"), to("https://ehr.example/Practitioner/1")),
        "role": (None, to("PractitionerRole/1")),
        "practice": (None, to("Organization?identifier=urn:ods|A1")),
        "display": (to("Organization/2", "Dale"), to("Practitioner/2", "Dr Who")),
        "nameless": (to("Organization/2"), to("Practitioner/2")),
    }
    people = [
        r.patient(id=key, managingOrganization=practice, generalPractitioner=[clinician])
        for key, (practice, clinician) in links.items()
    ]
    folder = write(tmp_path / "north", *people, hill("Hill"), doctor, role)
    own = person("bundle", r.weight(70), managingOrganization=to("Organization/1"))
    (folder / "own.json").write_text(json.dumps(r.bundle(*own, hill("Vale"))))
    with open_cohort("north", Site(), Workers(), as_of=r.TODAY) as cohort:
        cohort.read([folder])
        found = sorted(place for bucket in cohort.map_buckets(places) for place in bucket)
    assert found == [
        ("both", "Hill", "Ada Healer"),
        ("bundle", "Vale", ""),
        ("display", "Dale", "Dr Who"),
        ("nameless", "north", ""),
        ("practice", "Hill", ""),
        ("role", "Hill", "Ada Healer"),
    ]


@pytest.fixture
def with_manifest(tmp_path):
    """An export whose second file of orders holds the warfarin."""

    def make(counts=True, named=True):
        order = [each for each in TWO if each["resourceType"] == "MedicationRequest"][-1]
        folder = write(tmp_path / "export", *(each for each in TWO if each is not order))
        other = r.medicine("314231") | {"subject": order["subject"]}
        (folder / "orders-2.ndjson").write_text(f"{json.dumps(other)}\n{json.dumps(order)}\n")
        output = [
            {
                "type": json.loads(lines[0])["resourceType"],
                "url": f"https://ehr.example/{file.name if named else number}?signature=x",
                "count": len(lines) if counts else None,
            }
            for number, file in enumerate(folder.iterdir())
            if (lines := file.read_text().splitlines())
        ]
        output.append({"type": "DocumentReference", "url": "https://ehr.example/unread"})
        output.append({"type": "Procedure", "url": "https://ehr.example/none", "count": 0})
        manifest = {"transactionTime": "2026-05-31T00:00:00Z", "output": output}
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return folder

    return make


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize(
    ("damage", "counts"),
    [("missing", True), ("missing", False), ("empty", True), ("empty", False), ("short", True)],
)
def test_a_file_that_the_manifest_lists_must_be_whole(cohort, with_manifest, damage, counts, named):
    folder = with_manifest(counts, named)
    whole = cohort(folder)
    assert (whole.status, whole.outcomes()) == (0, [("untreated", "recommend-review")])
    assert whole.record["inputs"]["transaction_time"] == "2026-05-31T00:00:00Z"
    file = folder / "orders-2.ndjson"
    file.write_text(file.read_text().splitlines(keepends=True)[0] if damage == "short" else "\n")
    if damage == "missing":
        file.unlink()
    run = cohort(folder)
    assert (run.status, run.outcomes(), len(run.record["problems"])) == (1, UNSURE, 1)
    same_as_assess(folder)


@pytest.mark.parametrize("how", ["gzipped", "joined", "in folders"])
def test_files_may_be_repacked(cohort, with_manifest, how):
    folder = with_manifest()
    for file in list(folder.glob("*.ndjson")):
        data = file.read_bytes()
        file.unlink()
        name = {"gzipped": f"{file.name}.gz", "joined": "all.ndjson"}.get(
            how, f"{file.stem}/1.jsonl"
        )
        (folder / name).parent.mkdir(exist_ok=True)
        with (folder / name).open("ab") as saved:
            saved.write(gzip.compress(data) if how == "gzipped" else data)
    assert cohort(folder).status == 0


@pytest.mark.parametrize(
    "more",
    [
        {"error": [{"type": "OperationOutcome", "url": "errors"}]},
        {"deleted": [{"type": "Bundle", "url": "deleted"}]},
        {"request": "https://ehr.example/$export?_since=2026-05-01T00:00:00Z"},
        {"output": "damaged"},
    ],
)
def test_a_manifest_can_show_that_anything_may_be_missing(cohort, with_manifest, more):
    path = with_manifest() / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | more))
    run = cohort(path.parent)
    assert (run.status, run.outcomes()) == (1, [("untreated", "verify-record")])


def test_a_few_statements_do_not_stand_in_for_lost_orders(cohort, export_of):
    kept = [each for each in TWO if each["resourceType"] != "MedicationRequest"]
    folder = export_of(*kept, *person("other", r.statement("314231")))
    assert (cohort(folder).status, cohort(folder).outcomes()) == (1, UNSURE)
    statements = [r.statement("314231") for _ in range(4)]
    assert cohort(export_of(*kept, *person("other", *statements))).outcomes() == UNSURE
    whole_list = person("other", *statements, r.statement(r.WARFARIN))
    assert cohort(export_of(*kept, *whole_list)).status == 0


def test_a_source_that_keeps_no_orders_says_so_once(cohort, export_of):
    folder = export_of(*with_af("a", r.weight(70)), *with_af("b", r.statement(r.WARFARIN)))
    runs = [cohort(folder, *options) for options in ([], ["--accept-counts"], [], [])]
    assert [run.status for run in runs] == [1, 0, 0, 0]
    assert "--accept-counts" in runs[0].stderr
    assert runs[-1].outcomes() == [("a", "recommend-review")]


@pytest.mark.parametrize(
    ("name", "outcome"),
    [("MedicationRequest.001", "verify-record"), ("Procedure", "recommend-review")],
)
def test_an_empty_part_is_a_loss_even_with_no_manifest(cohort, export_of, name, outcome):
    folder = export_of(*crowd(7, 6))
    (folder / f"{name}.ndjson").touch()
    run = cohort(folder)
    assert (run.status, run.outcomes()) == (int(outcome == "verify-record"), [("p6", outcome)])
    same_as_assess(folder)


def crowd(patients, treated):
    orders = [[r.medicine(r.WARFARIN)] * (number < treated) for number in range(patients)]
    return [*WELL, *(each for n, own in enumerate(orders) for each in with_af(f"p{n}", *own))]


def test_a_sharp_fall_is_a_problem_until_it_is_accepted(cohort, tmp_path):
    assert cohort(write(tmp_path / "may", *crowd(30, 24))).status == 0
    june = write(tmp_path / "june", *crowd(30, 13))
    for _ in range(2):
        run = cohort(june)
        assert (run.status, {outcome for _, outcome in run.outcomes()}) == (1, {"verify-record"})
        assert "MedicationRequest resources has fallen from 25 to 14" in run.record["problems"][0]
    assert [cohort(june, *options).status for options in (["--accept-counts"], [])] == [0, 0]


@pytest.mark.parametrize(("patients", "treated", "problems"), [(30, 21, 0), (15, 12, 1)])
def test_a_small_fall_or_fewer_patients_put_no_treatment_in_doubt(
    cohort, tmp_path, patients, treated, problems
):
    cohort(write(tmp_path / "may", *crowd(30, 24)))
    run = cohort(write(tmp_path / "june", *crowd(patients, treated)))
    assert {outcome for _, outcome in run.outcomes()} == {"recommend-review"}
    assert len(run.record["problems"]) == problems


@pytest.mark.parametrize(
    ("saved", "outcome"), [("Bundle", "recommend-review"), ("NDJSON", "verify-record")]
)
def test_a_bundle_with_no_medicines_is_whole_and_an_export_is_not(cohort, tmp_path, saved, outcome):
    chart = with_af("p", r.weight(70))
    folder = write(tmp_path / "files", *(chart if saved == "NDJSON" else ()))
    if saved == "Bundle":
        (folder / "p.json").write_text(json.dumps(r.bundle(*chart)))
    run = cohort(folder)
    assert (run.status, run.outcomes()) == (int(saved == "NDJSON"), [("p", outcome)])
    same_as_assess(folder)


def test_a_bundle_beside_an_export_neither_hides_nor_shares_its_loss(cohort, export_of):
    folder = export_of(*with_af("exported", r.weight(70)))
    (folder / "p.json").write_text(json.dumps(r.bundle(*with_af("bundled", r.medicine("314231")))))
    expected = [("bundled", "recommend-review"), ("exported", "verify-record")]
    assert cohort(folder).outcomes() == expected


def test_merged_patients_are_one_however_far_apart_they_fall(cohort, export_of):
    def merged(number):
        link = [{"type": "replaced-by", "other": {"reference": f"Patient/new{number}"}}]
        return [
            *person(f"old{number}", r.medicine(r.WARFARIN), link=link),
            *with_af(f"new{number}"),
        ]

    folder = export_of(*WELL, *(each for number in range(20) for each in merged(number)))
    run = cohort(folder, "--workers", 2)
    assert (run.status, run.outcomes(), len(run.rows("scores"))) == (0, [], 21)
    same_as_assess(folder)


@pytest.mark.parametrize(("pages", "status"), [(2, 0), (1, 1)])
def test_a_search_saved_as_pages_is_whole_only_with_them_all(cohort, export_of, pages, status):
    folder = export_of(*TWO)
    *first, order = with_af("paged", r.medicine(r.WARFARIN))
    links = [
        [{"relation": relation, "url": "https://ehr.example/2"}] for relation in ("next", "self")
    ]
    for number, own in enumerate([first, [order]][:pages]):
        (folder / f"{number}.json").write_text(json.dumps(r.bundle(*own, link=links[number])))
    run = cohort(folder)
    expected = [("untreated", "recommend-review"), *[("paged", "verify-record")] * status]
    assert (run.status, run.outcomes()) == (status, expected)
    same_as_assess(folder)
