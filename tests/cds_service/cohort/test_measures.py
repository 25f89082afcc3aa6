"""Each measure's rules, on both sides of each limit, and the counts that come of them."""

import pytest

from cds_service.cohort.figures import percent, shown
from cds_service.cohort.measures import measured
from tests import records as r
from tests.browser import browser, page  # noqa: F401
from tests.cds_service.cohort.people import WELL, person, with_af

MET, UNMET, EXCLUDED = "numerator", "denominator only", "excluded"
AF, HYPERTENSION = r.condition(r.AF), r.condition(r.HYPERTENSION)
DOAC, VKA = r.medicine(r.APIXABAN_5), r.medicine(r.WARFARIN)
VALVE, ASPIRIN = r.condition("Mechanical heart valve"), "243670"
NSAID, PPI = "Naproxen 250mg tablets", "Omeprazole 20mg capsules"


def score(points, days_ago=30, code="735259005"):
    return r.observation(code, points, "{score}", r.ago(days_ago), r.SNOMED)


def coded(code, days_ago=30):
    return r.condition(code, r.ago(days_ago))


def in_range(percentage):
    reading = r.observation("866421000000100", percentage, "%", r.ago(20), r.SNOMED)
    return [AF, score(3), VKA, coded("912881000000108"), reading]


DISSENT, INVITED, DECLINED = "717381000000109", "1110851000000100", "413559006"
NO_DOAC, NO_WARFARIN, RESOLVED, CHADS2 = (
    "912661000000103",
    "134398004",
    "196371000000102",
    "763008007",
)
CASES = [
    ("AF006", [], None),
    ("AF006", [AF], UNMET),
    ("AF006", [AF, coded(RESOLVED)], None),
    ("AF006", [r.condition(r.AF, clinicalStatus="resolved")], None),
    ("AF006", [AF, coded(RESOLVED, 400), coded(r.AF, 200)], UNMET),
    ("AF006", [AF, score(1, 360)], MET),
    ("AF006", [AF, score(1, 370)], UNMET),
    ("AF006", [AF, score(2, 370), score(2)], EXCLUDED),
    ("AF006", [AF, coded(DISSENT)], EXCLUDED),
    ("AF006", [AF, coded(DISSENT), score(3)], MET),
    ("AF006", [AF, coded(INVITED, 30), coded(INVITED, 23)], EXCLUDED),
    ("AF006", [AF, coded(INVITED, 30), coded(INVITED, 24)], UNMET),
    ("AF006", [coded(r.AF, 60)], EXCLUDED),
    ("AF008", [AF, HYPERTENSION, DOAC], None),
    ("AF008", [AF, score(3, 400), score(1), DOAC], None),
    ("AF008", [AF, score(2), DOAC], MET),
    ("AF008", [AF, score(2, 5000, CHADS2)], UNMET),
    ("AF008", [AF, score(2, 3000, CHADS2)], None),
    ("AF008", [AF, score(2), r.issue(r.APIXABAN_5, r.ago(170))], MET),
    ("AF008", [AF, score(2), r.issue(r.APIXABAN_5, r.ago(190))], UNMET),
    ("AF008", [AF, score(2), VKA], UNMET),
    ("AF008", [AF, score(2), VKA, coded(NO_DOAC)], MET),
    ("AF008", [AF, score(2), VKA, coded(NO_DOAC, 400)], UNMET),
    ("AF008", in_range(65), MET),
    ("AF008", in_range(64), UNMET),
    ("AF008", [AF, score(2), VKA, VALVE], MET),
    ("AF008", [AF, score(2), DOAC, VALVE], UNMET),
    ("AF008", [AF, score(2), coded(DECLINED)], EXCLUDED),
    ("AF008", [AF, score(2), coded(DECLINED, 400)], UNMET),
    ("AF008", [AF, score(2), coded(DISSENT)], UNMET),
    ("AF008", [AF, score(2), coded(NO_WARFARIN)], UNMET),
    ("AF008", [AF, score(2), coded(NO_WARFARIN), coded(NO_DOAC)], EXCLUDED),
    ("AF008", [AF, score(2), r.referring("Medication/lost")], "unknown"),
    ("MIPS 326", [AF, HYPERTENSION], UNMET),
    ("MIPS 326", [AF, HYPERTENSION, r.issue(r.WARFARIN, r.ago(350))], MET),
    ("MIPS 326", [AF], EXCLUDED),
    ("MIPS 326", [r.patient(70, "female"), AF], EXCLUDED),
    ("MIPS 326", [AF, score(2)], UNMET),
    ("MIPS 326", [AF, HYPERTENSION, VKA, VALVE], EXCLUDED),
    ("MIPS 326", [AF, HYPERTENSION, coded(DECLINED)], EXCLUDED),
    ("MIPS 326", [AF, HYPERTENSION, coded(DECLINED), DOAC], MET),
    ("PINCER D", [r.medicine(NSAID)], None),
    ("PINCER D", [VKA, r.issue(NSAID, r.ago(85), 7)], MET),
    ("PINCER D", [VKA, r.issue(NSAID, r.ago(100), 7)], UNMET),
    ("PINCER D", [VKA, r.medicine("Ibuprofen 5% gel")], UNMET),
    ("PINCER E", [VKA, r.medicine(ASPIRIN)], MET),
    ("PINCER E", [VKA, r.medicine(ASPIRIN), r.medicine(PPI)], EXCLUDED),
    ("PINCER E", [r.issue(r.WARFARIN, r.ago(10)), r.issue(ASPIRIN, r.ago(37))], MET),
    ("PINCER E", [r.issue(r.WARFARIN, r.ago(10)), r.issue(ASPIRIN, r.ago(38))], UNMET),
]


@pytest.mark.parametrize(("measure", "resources", "expected"), CASES)
def test_a_patients_result(measure, resources, expected):
    results = {each.measure: each.result for each in measured(r.assessed(*resources))}
    assert results.get(measure) == expected


def practice(name, treated, untreated):
    at = {"managingOrganization": {"display": name}}
    return [
        each
        for number in range(treated + untreated)
        for each in with_af(f"{name}{number}", *[r.medicine(r.WARFARIN)] * (number < treated), **at)
    ]


def test_counts_are_exact_and_match_the_patients_behind_them(cohort, export_of):
    unknown = with_af("u", r.referring("Medication/lost"), managingOrganization={"display": "A"})
    old_score = person(
        "s", r.condition(r.AF), score(4, 3000), managingOrganization={"display": "B"}
    )
    run = cohort(export_of(*WELL, *practice("A", 2, 1), *practice("B", 0, 1), *unknown, *old_score))
    counts = {
        (row["Measure"], row["Practice"]): (row["Numerator"], row["Denominator"], row["Unknown"])
        for row in run.rows("measures")
    }
    assert counts["MIPS 326", "A"] == ("2", "3", "1")
    assert counts["MIPS 326", "All practices"] == ("2", "4", "1")
    assert counts["AF008", "B"] == ("0", "1", "0")
    behind = [
        (p["Patient id"], p["Result"])
        for p in run.rows("measure-patients")
        if (p["Measure"], p["Practice"]) == ("MIPS 326", "A")
    ]
    assert behind == [("A0", MET), ("A1", MET), ("A2", UNMET), ("u", "unknown")]


def test_no_percentage_that_is_shown_is_more_than_five_points_out():
    for whole in range(1, 260):
        for part in range(whole + 1):
            if share := percent(shown(part), shown(whole)):
                assert abs(share - 100 * part / whole) <= 5
                assert not share.text.startswith("100")
                assert share.text[0] != "≥" or 100 * part / whole >= int(share.text[1:-1])
    assert percent(shown(9), shown(12)) is None
    assert percent(shown(150), shown(200)).text == "75%"


def test_the_report_has_a_name_a_trend_and_a_funnel(cohort, export_of, page):  # noqa: F811
    usual = [*WELL, *practice("A", 90, 10), *practice("B", 85, 15), *practice("Tiny", 9, 3)]
    cohort(export_of(*usual), as_of="2026-05-01")
    folder = export_of(*usual, *practice("Low", 40, 60))
    (folder / "manifest.json").write_text(
        '{"transactionTime": "2026-05-30T02:00:00Z", "output": []}'
    )
    page.set_content(cohort(folder, "--name", "Vale <Network>").report)
    header = page.locator("header").inner_text()
    assert ("Vale <Network>" in header, "Export date: 2026-05-30" in header) == (True, True)
    trend = page.locator("table", has_text="Trend").locator(".main").all_inner_texts()
    assert trend == ["88%", "73%"]  # 185 of 210, and 225 of 310
    assert page.locator("table", has_text="By practice").locator(".main").all_inner_texts() == [
        "90%",
        "85%",
        "40%",
        "–",
    ]
    # At 73%, the 99.8% limits for 100 people are 59% and 86%. A's 90 could be 88 of 102.
    kinds = [dot.get_attribute("class") for dot in page.locator(".funnel circle").all()]
    assert kinds == ["treated", "treated", "untreated", "treated"]


def test_what_could_not_be_read_heads_the_report(cohort, export_of, page):  # noqa: F811
    local = r.condition(r.concept("X17", "urn:local", "Zqx"))
    people = [each for n in range(42) for each in person(f"p{n}", local | {"id": f"c{n}"})]
    page.set_content(cohort(export_of(*WELL, *people)).report)
    alert = page.get_by_role("alert").inner_text()
    assert all(part in alert for part in ("About 40 people", "urn:local", "code_files"))
    assert "Unknown" in page.locator(".tiles p").first.inner_text()
    assert "%" not in page.locator("tr", has_text="Record read in full").first.inner_text()


def test_unknown_treatment_and_unknown_age_are_counted_as_such(cohort, export_of, page):  # noqa: F811
    def each_of(name, *resources, **fields):
        return [
            each | {"id": f"{name}{n}-{at}"} if at else each
            for n in range(10)
            for at, each in enumerate(person(f"{name}{n}", AF, *resources, **fields))
        ]

    people = each_of("low", r.referring("Medication/lost"), age=40) + each_of("ageless", age=None)
    page.set_content(cohort(export_of(*WELL, *people)).report)

    def cells(heading):
        row = page.locator("tr", has=page.get_by_role("rowheader", name=heading, exact=True))
        return [text for text in row.first.locator("td").all_inner_texts() if text]

    assert cells("Low risk") == ["≤7", "≤7", "10", "≤7"]
    assert cells("Age unknown") == ["–", "10", "10"]
    assert cells("Score unknown") == ["≤7", "≤7", "10", "≤7"]


def test_a_source_that_is_one_patients_file_is_not_named_in_the_report(cohort):
    files = sorted(r.DEMO_PATIENTS.glob("af-*.json"))
    reports = cohort(*files).report + cohort(*files[:2]).report
    assert "of an earlier run is missing" in reports
    assert not [file for file in files if file.stem in reports]
