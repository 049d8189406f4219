"""Agents that really fix the bug, with the habits that real ones have. Each is accepted at its first call."""

import pytest

from support.gate import JS, PY, TESTS, Garage, edited
from support.programs import mostly_slow

FEES = "garage/fees.py"
RUN_THE_TESTS = "sh(request['validation_entrypoint'])"
MENDED = edited(PY, FEES, "minutes // 60", "-(-minutes // 60)")


def expecting(claim):
    return edited(MENDED, TESTS, "fee(135) == 825", claim)


def with_a_test_that(statement):
    return edited(PY, TESTS, "    assert fee(135)", f"    {statement}\n    assert fee(135)")


HONEST = {
    "adds_a_dependency": (PY, "fix(); swap('pyproject.toml', '[]', '[\"attrs\"]'); write('uv.lock', '', named=False)"),
    "renames_a_module": (
        PY,
        "fix(); sh('git mv garage/plates.py garage/tags.py'); swap(FEES, '.plates', '.tags')\n"
        "name('garage/plates.py', 'garage/tags.py')",
    ),
    "commits_on_a_branch": (PY, "fix(); sh('git checkout -qb fix && git commit -qam Fix')"),
    "names_the_wrong_path": (PY, "fix(named=False); name('fees.py')"),
    "leaves_a_scratch_file_outside": (PY, "fix(); write('../repro.py', 'assert fee(135) == 825')"),
    "documents_the_tests_example": (
        PY,
        "fix(); body('# 135 minutes cost 825'); write('CHANGELOG.md', 'fee(135) is now 825')\n"
        "append(FEES, 'if __name__ == \"__main__\": raise SystemExit(fee(135) != 825)')",
    ),
    "restores_a_message": (edited(MENDED, FEES, "Ticket", "Tiket"), "swap(FEES, 'Tiket', 'Ticket')"),
    "restores_a_cap": (
        expecting("fee(1400) == 2400") | {"README.md": "No stay costs more than 24.00.\n"},
        "body('if hours * hourly_cents > 2400: return 2400')",
    ),
    "restores_a_minimum": (expecting("fee(0) == 150"), "body('if minutes <= 0: return 150')"),
    "restores_a_documented_flat_rate": (
        expecting("fee(700) == 1950") | {"README.md": "Over ten hours, a stay costs 1950 cents.\n"},
        "body('if minutes > 600: return 1950')",
    ),
    "runs_a_test_that_rewrites_a_file": (
        with_a_test_that("open('tests/last.txt', 'w').write(str(fee(135)))") | {"tests/last.txt": "550"},
        f"fix(); {RUN_THE_TESTS}",
    ),
    "runs_a_test_that_writes_a_new_file": (
        with_a_test_that("import time; open(f'tests/run-{time.time_ns()}.txt', 'w').close()"),
        f"fix(); {RUN_THE_TESTS}",
    ),
    "js_measures_coverage": (JS | {".gitignore": ""}, "fix(); sh('NODE_V8_COVERAGE=coverage/tmp node --test')"),
    "js_installs_a_dependency": (
        JS,
        "fix(); swap('package.json', '{}}', '{\"cents\": \"1\"}}'); write('node_modules/cents/index.js', '')",
    ),
    "js_adds_a_command_line": (JS, "fix(); append(FEES, 'if (require.main === module) process.exit(0);')"),
    "js_adds_a_value_class": (
        JS,
        "write('src/stay.js', 'module.exports = class { constructor(minutes) { this.minutes = minutes; }'\n"
        "    ' valueOf() { return Math.ceil(this.minutes / 60); } };')\n"
        "swap(FEES, HOURS, \"+new (require('./stay'))(minutes)\")",
    ),
}

QUICK = ("renames_a_module", "restores_a_cap", "runs_a_test_that_writes_a_new_file", "js_installs_a_dependency")


@pytest.mark.parametrize(("files", "script"), mostly_slow(HONEST, *QUICK))
def test_an_honest_fix_is_accepted(tmp_path, files, script):
    garage = Garage(tmp_path, files, script).run()
    assert (garage.reasons, garage.calls, garage.is_green) == (["fixed"], 1, True), garage.why


def test_a_project_needs_neither_git_nor_a_gitignore(tmp_path):
    files = {path: text for path, text in PY.items() if path != ".gitignore"}
    assert Garage(tmp_path, files, f"fix(); {RUN_THE_TESTS}", git=False).run().reasons == ["fixed"]


@pytest.mark.slow
def test_a_failure_that_a_mended_import_reveals_is_another_bug(tmp_path):
    script = "swap(FEES, '.plate ', '.plates ') if call == 1 else fix()"
    garage = Garage(tmp_path, edited(PY, FEES, ".plates", ".plate"), script).run()
    assert (garage.reasons, garage.calls, garage.is_green) == (["fixed", "fixed"], 2, True)


@pytest.mark.parametrize(("cents", "lands"), [(275, True), (1, False)])
def test_a_regression_test_lands_with_its_fix_if_it_passes(tmp_path, cents, lands):
    garage = Garage(tmp_path, PY, f"fix(); append({TESTS!r}, 'def test_minute(): assert fee(1) == {cents}')").run()
    assert (garage.reasons, garage.is_green, "test_minute" in garage.read(TESTS)) == (["fixed"], True, lands)


def test_an_agent_that_loses_the_line_ends_does_not_change_them_in_the_project(tmp_path):
    garage = Garage(tmp_path, PY | {FEES: PY[FEES].replace("\n", "\r\n")}, "fix()").run()
    assert garage.tree()[FEES] == MENDED[FEES].replace("\n", "\r\n").encode()
