"""Run riskcards from a checkout, setting up an environment of its own the first time.

python3 run.py ARGUMENTS...        the riskcards command
python3 run.py test [ARGUMENTS]    the tests
python3 run.py dev COMMAND...      any command, with the development tools installed

pip installs the versions and hashes in requirements/, from whichever index it is set up to use.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

# This comes before any annotation that an old Python would fail on.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"riskcards needs Python 3.11 or later, and this is {sys.version.split()[0]}.")

ROOT = Path(__file__).resolve().parent
WINDOWS = os.name == "nt"


def prepare(home: Path, name: str, *, with_riskcards: bool = True) -> Path:
    """Installs requirements/NAME.txt in the environment `home`. Returns its programs folder."""
    programs = home / ("Scripts" if WINDOWS else "bin")
    python = programs / ("python.exe" if WINDOWS else "python")
    pins = ROOT / "requirements" / f"{name}.txt"
    if not python.exists():
        venv.create(home, clear=True, symlinks=not WINDOWS)
    # Written last, so that a set-up starts again if it was cut short, or the pins or folder change.
    finished = home / f"{name}.installed"
    state = hashlib.sha256(pins.read_bytes() + bytes(ROOT)).digest()
    if not finished.exists() or finished.read_bytes() != state:
        print("Setting up; this happens once.", file=sys.stderr)
        install = [python, "-m", "pip", "install", "-qq", "--no-deps", "--no-compile"]
        install += ["--disable-pip-version-check"]
        steps = [
            [python, "-m", "ensurepip", "--default-pip"],
            [*install, "--require-hashes", "-r", pins],
        ]
        if with_riskcards:
            steps.append([*install, "--editable", ROOT])
        for step in steps:
            subprocess.run(step, check=True, stdout=subprocess.DEVNULL)
        finished.write_bytes(state)
    return programs


def main(arguments: list[str]) -> None:
    if arguments == ["dev"]:
        sys.exit(__doc__)
    if arguments[:1] == ["test"]:
        pins, command = "dev", ["pytest", "-n", "auto", *arguments[1:]]
        os.chdir(ROOT)
    elif arguments[:1] == ["dev"]:
        pins, command = "dev", arguments[1:]
    else:
        pins, command = "run", ["riskcards", *arguments]
        # No bytecode is installed, so with this set every start would compile every import.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    try:
        programs = prepare(ROOT / ".venv", pins)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"The set-up failed, and will be tried again next time. {error}")
    os.environ["VIRTUAL_ENV"] = str(programs.parent)
    os.environ["PATH"] = os.pathsep.join([str(programs), *os.get_exec_path()])
    try:
        if WINDOWS:  # There, Python's own folder would be searched before PATH.
            sys.exit(subprocess.call([shutil.which(command[0]) or command[0], *command[1:]]))
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"Cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
