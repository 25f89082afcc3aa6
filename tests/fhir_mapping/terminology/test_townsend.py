import pytest

from fhir_mapping.terminology.site import SiteFileError
from fhir_mapping.terminology.townsend import load_townsend


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "scores.csv").write_text(text, encoding="utf-8")
        return load_townsend(tmp_path / "scores.csv")

    return load


def test_the_postcode_comes_before_the_areas(load):
    table = load("postcode,area,townsend\nLS1 4AP,,0\n,Leeds,2.5\n,York,-1\nLS2 7EW,,NA\n")
    assert table.lookup("ls14ap", ["Leeds"]) == 0
    assert table.lookup("LS2 7EW", ["Hull", "LEEDS", "York"]) == 2.5
    assert table.lookup(None, []) is None


@pytest.mark.parametrize(
    "text",
    [
        "ID,GEO_CODE,GEO_LABEL,TDS,quintile\n1,E01000001,City,-1.25,2\n",
        "Deprivation 2011\n\nLSOA;Townsend score\nE01000001;-1,25\n",
        'area,score\nE01000001,"−1,25"\n',
    ],
)
def test_tables_as_they_are_published_and_saved(load, text):
    assert load(text).lookup(None, ["E01000001"]) == -1.25


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,high", "line 2: the score 'high' is not a plain number"),
        ("A,3120", "line 2: 3120 is not a Townsend score"),
        ("A,1,25", "line 2: the row has more cells"),
        ("A,1\na,2", "line 3: 'a' has the score 1.0 on an earlier line"),
        (",1", "line 2: the row has a score but no postcode"),
        ("", "no scores"),
    ],
)
def test_a_bad_row_is_refused_by_line_and_cause(load, rows, message):
    with pytest.raises(SiteFileError, match=message):
        load("area,townsend\n" + rows)
