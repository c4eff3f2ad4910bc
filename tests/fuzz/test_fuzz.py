"""A short run of the fuzzer, in a process small enough for its limits. `make fuzz` is longer."""

import json
from pathlib import Path

from sampling import IS_FULL


def fuzzed(run_python, call):
    script = f"""
        import json, os, sys
        sys.path.insert(0, {str(Path(__file__).parents[1])!r})
        from fuzz.fuzz import fuzz
        print(json.dumps({call}))
    """
    return json.loads(run_python(script))


def test_damaged_programs_give_code_or_a_diagnostic(run_python):
    count = 500 if IS_FULL else 150
    stages, findings = fuzzed(run_python, f"fuzz(range({count}))")
    assert findings == {}
    assert stages["text"] > count * 0.4 and stages["machine code"] > count * 0.06


def test_the_fuzzer_notices_a_crash_and_a_death(run_python):
    call = "fuzz(range(4), lambda seed: os.abort() if seed == 1 else str(1 // (seed - 2)))"
    stages, findings = fuzzed(run_python, call)
    assert "status -6" in findings.pop("1") and "ZeroDivisionError" in findings.pop("2")
    assert not findings and sum(stages.values()) == 4
