"""The files agree with the settings and each other, and pass whichever checkers are installed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from cds_service.settings.schema import Settings

ROOT = Path(__file__).parents[2]
NEEDED = {
    "RISKCARDS_PUBLIC_URL": "https://cds.example.org",
    "RISKCARDS_SECRET_KEY": "k",
    "PGPASSWORD": "p",
}


def run(deploy, program, *arguments, **variables):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    return subprocess.run(
        [program, *arguments],
        cwd=deploy.folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


def test_every_variable_is_a_setting(deploy):
    text = "".join(file.read_text() for file in deploy.folder.rglob("*") if file.is_file())
    names = {name.lower() for name in re.findall(r"RISKCARDS_([A-Z_]+)", text)}
    assert "secret_key" in names
    assert names <= {"config", *Settings.model_fields}


def test_no_secret_or_public_url_has_a_default(deploy):
    assert set(re.findall(r"^\w+=(.*)", deploy.text("env.example"), re.M)) == {""}
    variables = deploy.compose["services"]["riskcards"]["environment"]
    assert all(variables[name].startswith(f"${{{name}:?") for name in NEEDED)
    secrets = {each["name"]: each["valueFrom"]["secretKeyRef"] for each in deploy.container["env"]}
    for name in ("PUBLIC_URL", "SECRET_KEY", "DATABASE_URL"):
        assert not secrets[f"RISKCARDS_{name}"].get("optional")


def test_the_unit_insists_on_a_public_url(deploy):
    check = deploy.directive("ExecStartPre")
    assert "RISKCARDS_PUBLIC_URL" in run(deploy, *check, RISKCARDS_PUBLIC_URL="").stderr
    assert run(deploy, *check, RISKCARDS_PUBLIC_URL="").returncode != 0
    assert run(deploy, *check, **NEEDED).returncode == 0


def test_only_the_proxy_is_published(deploy):
    services = deploy.compose["services"]
    assert [name for name in services if "ports" in services[name]] == ["proxy"]


def test_the_image_agrees_with_what_runs_it(deploy):
    arguments = deploy.arguments("image")
    port = arguments[arguments.index("--port") + 1]
    assert deploy.container["ports"][0]["containerPort"] == int(port)
    assert f"reverse_proxy riskcards:{port}\n" in deploy.text("Caddyfile")
    user = int(deploy.instruction("USER").partition(":")[0])
    assert user == deploy.pod["spec"]["securityContext"]["runAsUser"] != 0
    (pins,) = re.findall(r"--require-hashes -r (\S+)", deploy.text("Dockerfile"))
    assert (ROOT / pins).exists() and f"!{pins}\n" in (ROOT / ".dockerignore").read_text()


def test_systemd_accepts_the_unit(deploy):
    unit = deploy.folder / "riskcards.service"
    unit.write_text(
        unit.read_text().replace("/opt/riskcards/bin", str(Path(sys.executable).parent))
    )
    done = run(deploy, "systemd-analyze", "verify", "--man=no", str(unit))
    assert done.returncode == 0
    assert "riskcards.service" not in done.stderr  # an unknown directive is only a warning


def test_compose_accepts_its_file_only_with_the_secrets(deploy):
    assert run(deploy, "docker-compose", "config", **NEEDED).returncode == 0
    for name in NEEDED:
        done = run(deploy, "docker-compose", "config", **NEEDED | {name: ""})
        assert done.returncode != 0
        assert name in done.stderr


def test_caddy_accepts_its_file(deploy):
    done = run(deploy, "caddy", "adapt", "--config", "Caddyfile")
    assert (done.returncode, done.stderr) == (0, "")


def test_the_manifests_build_and_match_the_kubernetes_schemas(deploy):
    built = run(deploy, "kustomize", "build")
    objects = {each["kind"]: each for each in yaml.safe_load_all(built.stdout)}
    volumes = objects["Deployment"]["spec"]["template"]["spec"]["volumes"]
    assert volumes[0]["configMap"]["name"] == objects["ConfigMap"]["metadata"]["name"]
    (deploy.folder / "built.yaml").write_text(built.stdout)
    assert run(deploy, "kubernetes-validate", "--strict", "built.yaml").returncode == 0
