import pytest

from scores.kidney import CREATININE_UMOL_L_PER_MG_DL, ckd_epi_2021, cockcroft_gault


@pytest.mark.parametrize(
    ("age", "female", "creatinine", "egfr"),
    [
        (55, True, 0.9, 75.50),
        (18, True, 0.5, 139.34),
        (18, True, 0.7, 128.48),
        (60, False, 0.45, 142 * 0.5**-0.302 * 0.9938**60),
        (60, False, 1.8, 142 * 2**-1.2 * 0.9938**60),
    ],
)
def test_ckd_epi_on_both_sides_of_each_sexs_knot(age, female, creatinine, egfr):
    found = ckd_epi_2021(age=age, female=female, creatinine_mg_dl=creatinine)
    assert found == pytest.approx(egfr, abs=0.005)


@pytest.mark.parametrize(("female", "clearance"), [(True, 28.33), (False, 33.33)])
def test_cockcroft_gault(female, clearance):
    found = cockcroft_gault(age=80, female=female, weight_kg=60, creatinine_mg_dl=1.5)
    assert found == pytest.approx(clearance, abs=0.005)


def test_ckd_epi_is_for_adults():
    with pytest.raises(ValueError, match="age must be a whole number from 18"):
        ckd_epi_2021(age=17, female=True, creatinine_mg_dl=1)


def test_a_creatinine_of_zero_is_refused():
    with pytest.raises(ValueError, match="creatinine_mg_dl must be a number above 0, not 0"):
        cockcroft_gault(age=80, female=True, weight_kg=60, creatinine_mg_dl=0)


def test_the_creatinine_factor_follows_from_its_molar_mass():
    assert round(10_000 / 113.12, 1) == CREATININE_UMOL_L_PER_MG_DL
