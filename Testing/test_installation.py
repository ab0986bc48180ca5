import os
import subprocess
import sys
from pathlib import Path

import pytest

import riblabel

CHECKOUT = Path(__file__).parent.parent
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def a_wheel(folder):
    subprocess.run(["git", "clone", "--quiet", CHECKOUT, folder / "clone"], check=True)
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", folder, folder / "clone"], check=True)
    return next(folder.glob("*.whl"))


def a_git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="needs a git checkout")
@pytest.mark.parametrize("source", [a_wheel, a_git_url])
def test_the_command_runs_when_installed_outside_the_checkout(source, tmp_path, the_demo_ct):
    site = tmp_path / "site"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, source(tmp_path)], check=True)
    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}, "check": True}
    where = [sys.executable, "-c", "import riblabel; print(riblabel.__file__)"]
    assert subprocess.run(where, capture_output=True, text=True, **outside).stdout.startswith(str(site))
    subprocess.run([site / "bin" / "riblabel", "ct", the_demo_ct, "-o", "result"], **outside)
    assert len(riblabel.load(tmp_path / "result" / "ribs.json")) == 24
    assert sum(path.stat().st_size for path in site.glob("riblabel/models/*.pt")) < 10e6
