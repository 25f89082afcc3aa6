import re

import pytest

from tests.browser import browser, page  # noqa: F401

A4_TEXT_WIDTH = 688  # Pixels: 210 mm less two margins of 14 mm.
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"


@pytest.fixture(params=["evaluation", "fit"])
def report(request, page, evaluated, fitted):  # noqa: F811
    folder = fitted if request.param == "fit" else evaluated
    page.set_content((folder / f"{request.param}.html").read_text(encoding="utf-8"))
    return page


def test_it_opens_with_a_conclusion_and_explains_its_figures(report):
    report.set_viewport_size({"width": 1280, "height": 720})
    conclusion = report.get_by_label("Conclusion")
    box = conclusion.bounding_box()
    assert box["y"] + box["height"] < 720
    assert conclusion.locator("strong").count() == report.locator("section > h2").count()
    assert "A missing input was assumed for QStroke" in conclusion.inner_text()
    terms = report.locator("#reading + dl dt").all_inner_texts()
    assert terms[:3] == ["Harrell’s C", "Royston’s D", "Calibration"]


def test_models_stand_beside_a_fixed_score_and_list_what_they_use(page, fitted):  # noqa: F811
    page.set_content((fitted / "fit.html").read_text(encoding="utf-8"))
    rows = page.get_by_role("group", name="Models").locator("tbody tr").all_inner_texts()
    assert re.match(r"CHA2DS2-VASc\s+0\.\d{3}", rows[0])
    assert re.match(r"Local logistic regression\s+0\.\d{3} \(.*\)\s+[+−]0\.\d{3}", rows[1])
    inputs = page.locator("#inputs").inner_text()
    assert "Diabetes" in inputs and "apnoea" not in inputs


def test_it_prints_upright_on_few_pages_with_no_column_cut_off(report):
    assert 3 <= len(re.findall(rb"/Type /Page\b", report.pdf(format="A4"))) <= 10
    report.emulate_media(media="print")
    assert "ClinRisk has not checked" in report.inner_text("main")
    report.evaluate(OPEN_ALL)
    report.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    too_wide = """tables => tables.filter(t => t.offsetWidth > t.parentElement.clientWidth + 1)
        .map(t => t.parentElement.ariaLabel)"""
    assert report.locator("table").evaluate_all(too_wide) == []


def test_on_a_phone_each_result_is_on_screen_with_its_name(report):
    report.set_viewport_size({"width": 360, "height": 640})
    report.evaluate(OPEN_ALL)
    assert report.evaluate("document.documentElement.scrollWidth") <= 360
    off_screen = """cells => cells.map(cell => cell.getBoundingClientRect())
        .filter(box => box.left < 0 || box.right > innerWidth).length"""
    scores = report.get_by_role("group", name="The scores side by side").locator("tbody th, td")
    assert scores.count() > 20
    assert scores.evaluate_all(off_screen) == 0
    # The widest tables scroll, and their rows keep their names.
    report.locator(".scroll").evaluate_all("all => all.forEach(each => each.scrollLeft = 9999)")
    assert report.locator("tbody th, td:last-child").evaluate_all(off_screen) == 0
