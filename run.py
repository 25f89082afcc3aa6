"""Run riskcards from a checkout, setting up an environment of its own the first time.

python3 run.py ARGUMENTS...        the riskcards command
python3 run.py test [ARGUMENTS]    the tests
python3 run.py dev COMMAND...      any command, with the development tools installed
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

# This comes before any annotation that an old Python would fail on.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"riskcards needs Python 3.11 or later, and this is {sys.version.split()[0]}.")

ROOT = Path(__file__).resolve().parent
UV = "uv==0.14.0"


def install_uv() -> Path:
    home = ROOT / ".uv"
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    finished = home / UV  # Written last, so that an interrupted set-up starts again.
    if not finished.exists():
        print("Setting up; this happens once.", file=sys.stderr)
        venv.create(home, with_pip=True, clear=True)
        subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", UV], check=True)
        finished.touch()
    return programs / "uv"


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["test"]:
        command = ["--directory", str(ROOT), "pytest", "-n", "auto", *arguments[1:]]
    elif arguments[:1] == ["dev"]:
        command = arguments[1:]
    else:
        command = ["--no-dev", "riskcards", *arguments]
        # uv installs no bytecode, so with this set every start would compile every import.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    uv = [str(install_uv()), "run", "--quiet", "--frozen", "--project", str(ROOT)]
    if not (ROOT / ".venv").exists():
        uv += ["--python", sys.executable]  # Or uv would take one from PATH, or download one.
    if os.name == "nt":
        sys.exit(subprocess.call([*uv, *command]))
    os.execv(uv[0], [*uv, *command])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The set-up failed, and will be tried again next time. {error}")
