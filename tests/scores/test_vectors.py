"""Every row of the reference vectors, which come from independent implementations."""

import csv
from datetime import date
from math import ceil
from typing import get_args

import pytest

from scores.bleeding.atria_bleeding import atria_bleeding
from scores.bleeding.has_bled import has_bled
from scores.bleeding.orbit import orbit
from scores.copd.haroon_2015 import CUT_POINT, haroon_2015
from scores.kidney import ckd_epi_2021, cockcroft_gault
from scores.stroke.atria import atria
from scores.stroke.cha2ds2_vasc import cha2ds2_vasc
from scores.stroke.chads2 import chads2
from scores.stroke.framingham_1991 import framingham_1991
from scores.stroke.framingham_af import STROKE, STROKE_OR_DEATH
from scores.stroke.qstroke import Ethnicity, Smoking, qstroke
from tests.records import SHARED

VECTORS = SHARED / "reference" / "vectors"
# Where the shared folder exists, vectors that are missing or unreadable are a failure.
pytestmark = pytest.mark.skipif(not SHARED.exists(), reason="there is no shared folder")


class Row(dict):
    def flags(self, **columns):
        meaning = {"1": True, "Yes": True, "Present": True, "0": False, "No": False}
        return {k: (meaning | {"Absent": False})[self[column]] for k, column in columns.items()}

    def number(self, column):
        """The number before any unit."""
        return float(self[column].replace(",", " ").split()[0])

    def age(self):
        """GDL's cases with no date were written in 2019; none is near an age threshold then."""
        born = date.fromisoformat(self["Birthdate"][:10])
        day = date.fromisoformat(self["as_of"][:10] or "2019-11-28")
        return day.year - born.year - ((day.month, day.day) < (born.month, born.day))

    def female(self):
        return (self.get("Gender") or self["sex"]).lower() == "female"

    def low_haemoglobin(self):
        g_dl = self.number("Haemoglobin") / (10 if self["Haemoglobin"].endswith("gm/l") else 1)
        return g_dl < (12 if self.female() else 13)


def rows(name, count):
    with (VECTORS / f"{name}.csv").open(encoding="utf-8") as file:
        found = [
            Row({column.removeprefix("in:"): cell for column, cell in row.items()})
            for row in csv.DictReader(file)
        ]
    assert len(found) == count
    return found


def test_qstroke():
    for row in rows("qstroke", 700):
        risk = qstroke(
            age=int(row["age"]),
            female=row.female(),
            ethnicity=get_args(Ethnicity)[int(row["ethrisk"]) - 1],
            smoking=get_args(Smoking)[int(row["smoke_cat"])],
            bmi=row.number("bmi"),
            systolic_bp=row.number("sbp"),
            cholesterol_ratio=row.number("rati"),
            townsend=row.number("town"),
            years=int(row["surv"]),
            **row.flags(
                atrial_fibrillation="b_AF",
                heart_failure="b_CCF",
                coronary_heart_disease="b_chd",
                rheumatoid_arthritis="b_ra",
                kidney_disease="b_renal",
                treated_hypertension="b_treatedhyp",
                diabetes_type1="b_type1",
                diabetes_type2="b_type2",
                valvular_disease="b_valvular",
                family_history_chd="fh_cvd",
            ),
        )
        assert risk == pytest.approx(row.number("risk_percent"), abs=1e-9), row


def check_framingham_af(score, row, **given):
    given |= {"age": int(row["age"]), "systolic_bp": row.number("sbp")}
    given |= row.flags(diabetes="diabetes")
    assert score.formula(**given) == pytest.approx(100 * row.number("cox_risk"), abs=1e-7), row
    over_80 = row["points_table_risk"] in ("", "0.8")
    table = None if over_80 else round(100 * row.number("points_table_risk"))
    assert score.points_risk(score.points(**given)) == table, row


def test_framingham_af_stroke():
    for row in rows("framingham_af_stroke", 350):
        flags = row.flags(stroke_or_tia="prior_stroke_tia")
        check_framingham_af(STROKE, row, female=row["male"] == "0", **flags)


def test_framingham_af_stroke_or_death():
    for row in rows("framingham_af_stroke_or_death", 341):
        flags = row.flags(
            heart_failure_or_infarction="chf_or_mi",
            current_smoker="smoker",
            heart_murmur="murmur",
            lvh="ecg_lvh",
        )
        check_framingham_af(STROKE_OR_DEATH, row, **flags)


def test_framingham_1991():
    for row in rows("framingham_1991_stroke", 201):
        risk = framingham_1991(
            age=int(row["age"]),
            systolic_bp=row.number("sbp"),
            cholesterol_ratio=row.number("total_chol") / row.number("hdl"),
            years=int(row["years"]),
            **row.flags(female="female", diabetes="diabetes", current_smoker="smoker"),
            **row.flags(lvh="ecg_lvh"),
        )
        assert risk == pytest.approx(100 * row.number("stroke_risk"), abs=1e-7), row


def test_haroon_2015():
    for row in rows("haroon_2015", 48):
        smoking = row["smoking"]
        points = haroon_2015(
            smoking_status={"former": "ex", "missing": "unrecorded"}.get(smoking, smoking),
            respiratory_infections=["0", "1", ">1"].index(row["lrti_3y"]),
            salbutamol_prescriptions=int(row["salbutamol_3y"]),
            **row.flags(asthma="asthma"),
        )
        assert points == row.number("score"), row
        assert (points >= CUT_POINT) == (row["at_or_above_2_5"] == "1"), row


def test_ckd_epi_2021():
    for row in rows("ckd_epi_2021", 70):
        creatinine = row.number("creatinine_mg_dl")
        egfr = ckd_epi_2021(age=int(row["age"]), female=row.female(), creatinine_mg_dl=creatinine)
        assert egfr == pytest.approx(row.number("egfr"), abs=1e-6), row


def test_cockcroft_gault():
    """GDL rounds up to whole mL/min: it expects 46 for 45.14."""
    for row in rows("gdl2_cockcroft_gault", 12):
        clearance = cockcroft_gault(
            age=int(row.number("expected:Age")),
            female=row.female(),
            weight_kg=row.number("Weight"),
            creatinine_mg_dl=row.number("Creatinine"),
        )
        assert ceil(clearance) == row.number("expected:Creatinine clearance"), row


HEART = {"heart_failure": "Congestive Heart Failure", "hypertension": "Hypertension"}
EMBOLISM = "Stroke/TIA/Thromboembolism"
EGFR = "Estimated Glomerular Filtration Rate"


def test_chads2():
    for row in rows("gdl2_chads2", 7):
        flags = row.flags(**HEART, diabetes="Diabetes", stroke_or_tia=EMBOLISM)
        assert chads2(age=row.age(), **flags) == row.number("expected:Total score"), row


def test_cha2ds2_vasc():
    for row in rows("gdl_cha2ds2_vasc", 15):
        flags = row.flags(**HEART, diabetes="Diabetes", stroke_tia_or_embolism=EMBOLISM)
        flags |= row.flags(vascular_disease="Vascular disease")
        points = cha2ds2_vasc(age=row.age(), female=row.female(), **flags)
        assert points == row.number("out:Total score"), row


def test_atria():
    cases = rows("gdl_atria_stroke", 9)
    expected = [row.number("out:ATRIA stroke risk score") for row in cases]
    # GDL puts this 64-year-old in the 65-84 band. Table 3 gives 8, plus 1 for heart failure.
    assert (cases[6].age(), expected[6]) == (64, 8)
    expected[6] = 9
    assert expected == [
        atria(
            age=row.age(),
            female=row.female(),
            kidney_impairment=row.number(EGFR) < 45,
            proteinuria=row.number("Urine albumin:creatinine ratio") > 30,  # GDL's definition
            **row.flags(**HEART, diabetes="Diabetes Mellitus"),
            **row.flags(prior_stroke="Stroke/cerebrovascular accident"),
        )
        for row in cases
    ]


def test_atria_bleeding():
    for row in rows("gdl_atria_bleeding", 6):
        points = atria_bleeding(
            age=row.age(),
            low_haemoglobin=row.low_haemoglobin(),
            egfr_under_30_or_dialysis=row.number(EGFR) < 30,
            **row.flags(prior_bleeding="Hemorrhage diagnosis (unspecified)"),
            **row.flags(hypertension="Hypertension"),
        )
        assert points == row.number("out:Total score"), row


def test_orbit():
    for row in rows("gdl_orbit", 7):
        points = orbit(
            age=int(row.number("Age")),
            anaemia=row.low_haemoglobin()
            or row.number("Hematocrit") < (36 if row.female() else 40),
            egfr_under_60=row.number("GFR") < 60,
            **row.flags(bleeding_history="Bleeding history"),
            **row.flags(antiplatelet="Treatment with antiplatelet agents"),
        )
        assert points == row.number("out:ORBIT Score"), row


def test_has_bled():
    cases = rows("gdl_has_bled", 12)
    expected = [row.number("out:Total score") for row in cases]
    # Liver disease scores 1. GDL loses the point: its "no liver disease" rule runs second and,
    # unlike its kidney rule, overwrites the first whenever any liver test is normal.
    assert (cases[10]["Liver Disease"], expected[10]) == ("Yes", 0)
    expected[10] = 1
    # No row has both a high bilirubin and a high enzyme, so only a diagnosis gives the liver point.
    assert expected == [
        has_bled(
            age=row.age(),
            # GDL's "Hypertension History" is the score's own item, so it means above 160.
            systolic_bp=161 if row["Hypertension History"] == "Yes" else row.number("Systolic"),
            severe_kidney_disease=row["Renal Disease"] == "Yes"
            or row.number("CR Result mircomol/L") >= 200,
            alcohol=row["Alcohol or Drug Usage History"] == "Yes"
            or row.number("Standard Drinks") >= 8,
            **row.flags(
                liver_disease="Liver Disease",
                any_stroke="Stroke History",
                bleeding_or_anaemia="Prior Major Bleeding or Predisposition to Bleeding",
                labile_inr="Labile INR",
                antiplatelet_or_nsaid="Medication Usage Predisposing to Bleeding",
            ),
        )
        for row in cases
    ]
