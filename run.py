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

ROOT = Path(__file__).resolve().parent
UV = "uv==0.14.0"


def install_uv() -> Path:
    home = ROOT / ".uv"
    programs = home / ("Scripts" if os.name == "nt" else "bin")
    if not any(programs.glob("uv*")):
        print("Setting up; this happens once.", file=sys.stderr)
        venv.create(home, with_pip=True, clear=True)
        subprocess.run([programs / "python", "-m", "pip", "install", "--quiet", UV], check=True)
    return programs / "uv"


def main(arguments: list[str]) -> None:
    if arguments[:1] == ["test"]:
        command = ["--directory", str(ROOT), "pytest", "-n", "auto", *arguments[1:]]
    elif arguments[:1] == ["dev"]:
        command = arguments[1:]
    else:
        command = ["--no-dev", "riskcards", *arguments]
    uv = [str(install_uv()), "run", "--quiet", "--frozen", "--project", str(ROOT)]
    if os.name == "nt":
        sys.exit(subprocess.call([*uv, *command]))
    os.execv(uv[0], [*uv, *command])


if __name__ == "__main__":
    main(sys.argv[1:])
