import stat

import pytest

import lightning_magnet as lm
from lightning_magnet.files.replacing import write_text
from lightning_magnet.files.text import read_text

RESULT = lm.solve(lm.AssignmentProblem([1], [1]), "greedy")


@pytest.mark.parametrize("suffix", [".json", ".csv", ".xlsx"])
def test_a_plan_is_written_through_a_link_and_keeps_the_files_permissions(tmp_path, suffix):
    target, link = tmp_path / "kept", tmp_path / f"plan{suffix}"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target.name)
    lm.save(RESULT, link)
    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert lm.check(RESULT.problem, link).objective == 1
    assert sorted(tmp_path.iterdir()) == [target, link]


@pytest.mark.parametrize("suffix", [".json", ".csv", ".xlsx"])
def test_a_failed_write_names_the_file(tmp_path, magnet, suffix):
    (tmp_path / "problem.json").write_text('{"capacity": [1], "reward": [1]}')
    (tmp_path / f"folder{suffix}").mkdir()
    for output in (tmp_path / f"folder{suffix}", tmp_path / "problem.json" / f"plan{suffix}"):
        status, _, err = magnet("solve", tmp_path / "problem.json", "--method", "greedy", "--output", output)
        assert status == 2
        assert f"{output}: cannot be written" in err


@pytest.mark.parametrize("text", ["", "é", "Δt→°,½\n", "北区\tŁódź", "🚁 1", "€5,×2", "\x1b[31mZoë"])  # noqa: RUF001
def test_utf_8_is_never_taken_for_another_encoding(tmp_path, text):
    write_text(tmp_path / "a.txt", text)
    assert read_text(tmp_path / "a.txt") == text
