"""A wheel holds all that Arr needs to run away from its checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_a_wheel_runs_outside_the_checkout(tmp_path, run_python):
    source, site = tmp_path / "source", tmp_path / "site"
    litter = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")
    shutil.copytree(ROOT, source, ignore=litter)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    done = subprocess.run([*build, source], capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    with zipfile.ZipFile(*tmp_path.glob("*.whl")) as wheel:
        assert not any("tests" in name for name in wheel.namelist())
        wheel.extractall(site)
    shutil.rmtree(source)

    script = """
        from importlib.metadata import distribution
        import arrlang
        print(arrlang.__file__)
        arr = distribution("arrlang").entry_points["arr"].load()
        arr(["eval", "sum (map (^ 2) xs)", "xs=[1, 2, 3]"])
    """
    output = run_python(script, PYTHONPATH=str(site))
    assert output.splitlines() == [str(site / "arrlang" / "__init__.py"), "14"]
    assert (site / "arrlang" / "py.typed").exists()
