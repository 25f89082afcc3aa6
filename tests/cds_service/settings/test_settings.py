import subprocess
import sys

import pytest

from cds_service.advice.site import Site
from cds_service.settings import SettingsError, load_settings, load_site

ISSUER = """
[[issuers]]
iss = "https://ehr.example.org"
jwks_url = "https://ehr.example.org/jwks"
fhir_bases = ["https://ehr.example.org/fhir/"]
"""
PUBLIC = 'public_url = "https://cds.example.org/"\n'


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "riskcards.toml").write_text(text)
        return tmp_path / "riskcards.toml"

    return write


def mistakes(path):
    with pytest.raises(SettingsError) as caught:
        load_settings(path)
    return caught.value.mistakes


def test_an_empty_file_gives_the_engines_defaults(file):
    assert vars(load_site(file(""))) == vars(load_site(None)) == vars(Site())


def test_site_keys_reach_the_site_and_paths_are_relative_to_the_file(file, tmp_path):
    (tmp_path / "townsend.csv").write_text("postcode,townsend\nB15 2TT,3.5\n")
    path = file("""
        guideline = "esc-2024"
        label = "us"
        copd_cut_point = 10
        townsend_file = "townsend.csv"
        database_url = "sqlite:///data/store.db"
        disabled_findings = ["kidney-test-due"]
        order_codes.spirometry = { system = "urn:local", code = "S1" }
        prefetch_aliases.Pt = "patient"
    """)
    site = load_site(path)
    assert (site.guideline, site.label, site.copd_cut_point) == ("esc-2024", "us", 10)
    assert site.townsend.lookup("B15 2TT", []) == 3.5
    assert site.disabled_findings == {"kidney-test-due"}
    assert site.order_codes == {"spirometry": ("urn:local", "S1")}
    assert site.prefetch_aliases == {"Pt": "patient"}
    url = load_settings(path).database_url.get_secret_value()
    assert url == f"sqlite:///{tmp_path}/data/store.db"


def test_an_issuer_inherits_what_it_does_not_set(file):
    top = 'guideline = "esc-2024"\nsilent_mode = true\n'
    settings = load_settings(file(PUBLIC + top + ISSUER + "silent_mode = false"))
    own = settings.of(settings.issuers[0])
    assert (own.guideline, own.silent_mode) == ("esc-2024", False)
    assert own.fhir_bases == ("https://ehr.example.org/fhir",)
    assert settings.public_url == "https://cds.example.org"


def test_variables_win_and_can_name_the_file(file, monkeypatch):
    path = file('guideline = "esc-2024"\nsilence_days.other = 3')
    monkeypatch.setenv("RISKCARDS_CONFIG", str(path))
    monkeypatch.setenv("RISKCARDS_GUIDELINE", "nice-ng196")
    monkeypatch.setenv("RISKCARDS_SILENCE_DAYS__ACCEPTED", "5")
    monkeypatch.setenv("RISKCARDS_CORS_ORIGINS", '["https://A.example.org:443/"]')
    settings = load_settings(None)
    assert load_site(None).guideline == "nice-ng196"
    assert settings.silence_days == {"other": 3, "accepted": 5}
    assert settings.cors_origins == ("https://a.example.org",)


def test_the_variables_that_kubernetes_adds_are_not_mistakes(monkeypatch):
    monkeypatch.setenv("RISKCARDS_SERVICE_HOST", "10.0.0.1")
    monkeypatch.setenv("RISKCARDS_PORT", "tcp://10.0.0.1:80")
    monkeypatch.setenv("RISKCARDS_DB_PORT_5432_TCP_PROTO", "tcp")
    assert load_settings(None).store


def test_every_mistake_is_named_at_once_and_no_secret_is_shown(file, monkeypatch):
    monkeypatch.setenv("RISKCARDS_DATABSE_URL", "x")
    monkeypatch.setenv("RISKCARDS_SECRET_KEY", "hunter2")
    text = (
        'guidline = "x"\ndatabase_url = "mysql://a:hunter2@b/c"\n' + ISSUER + PUBLIC + "tennant=1"
    )
    assert set(mistakes(file(text))) == {
        "RISKCARDS_DATABSE_URL: unknown variable; did you mean RISKCARDS_DATABASE_URL?",
        "guidline: unknown key; did you mean guideline?",
        "issuers[1].tennant: unknown key; did you mean tenant?",
        "issuers[1].public_url: belongs at the top of the file, above the first [section]",
        "database_url: must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE",
        "secret_key (from RISKCARDS_SECRET_KEY): must be at least 32 characters of ASCII; "
        "`openssl rand -hex 32` makes one",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PUBLIC, "public_url: needs [[issuers]]"),
        (ISSUER, "public_url: is needed"),
        (PUBLIC + ISSUER * 2, "listed 2 times"),
        (PUBLIC + ISSUER.replace("fhir_bases", "#"), "issuers[1].fhir_bases: list"),
        (PUBLIC + ISSUER.replace("jwks_url", "#"), "needs jwks_file or jwks_url"),
        (PUBLIC + ISSUER.replace('url = "https', 'url = "http'), "must use https"),
        ('guideline = "nice"', "'nice' is not one of acc-aha-2023"),
        ('disabled_services = ["af"]', "disabled_services[1]: 'af' is not one of"),
        ('prefetch_aliases.patient = "Pt"', "'Pt' is not one of"),
        ("copd_cut_point = 0.075", "copd_cut_point: is a percentage"),
        ('cors_origins = ["https://*.example.org"]', "no wildcard"),
        ('code_files = ["lost.csv"]', "code_files[1]: there is no file"),
        ("store = false\nsilent_mode = true", "silent_mode: needs the store"),
        ("guideline = esc-2024", "line 1"),
    ],
)
def test_a_mistake_names_its_cause(file, text, message):
    (mistake,) = mistakes(file(text))
    assert message in mistake


def test_a_variable_that_should_be_json_says_so(monkeypatch):
    monkeypatch.setenv("RISKCARDS_FHIR_BASES", "https://ehr.example.org")
    assert mistakes(None)[0].startswith("RISKCARDS_FHIR_BASES: a list or table is written as JSON")


@pytest.mark.parametrize(("text", "also"), [(None, {"pydantic"}), ('guideline="esc-2024"', set())])
def test_loading_a_site_imports_nothing_heavy(file, text, also):
    path = text and f"Path({str(file(text))!r})"
    code = f"import sys; from cds_service.settings import *; load_site({path}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "cds_service.advice.site" in loaded
    assert not ({"flask", "sqlalchemy", "requests"} | also).intersection(loaded)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('public_url = "https://a.example.org/cds-services"' + ISSUER, "leave out /cds-services"),
        ('fhir_bases = ["https://a.example.org/r4/../r5"]', "dot segment"),
        ('code_files = ["~nobody-here/codes.csv"]', "no home folder"),
        (f'code_files = ["{"a" * 300}"]', "too long"),
        ("a = " + "[" * 5000, "not valid TOML"),
        (
            'store = false\nsmart.servers = [{fhir_base = "https://a", client_id = "b"}]',
            "smart.servers: needs the store",
        ),
    ],
    ids=range(6),
)
def test_settings_that_could_never_work_are_refused(file, text, message):
    (mistake,) = mistakes(file(text))
    assert message in mistake


def test_a_variable_can_name_a_reason_and_hold_a_secret_from_a_file(file, monkeypatch):
    monkeypatch.setenv("RISKCARDS_SILENCE_DAYS__LIMITED_TIME", "3")
    monkeypatch.setenv("RISKCARDS_METRICS_TOKEN", "t" * 32 + "\n")
    settings = load_settings(file("silence_days.limited-time = 2"))
    assert settings.silence_days == {"limited-time": 3}
    assert settings.metrics_token.get_secret_value() == "t" * 32
