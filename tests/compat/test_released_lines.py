"""scripts/check_released.py, on small repositories made for the purpose."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parent.parent.parent / "scripts" / "check_released.py"
RECORD = "first 0123\nsecond 4567\n"
SKIPPED = 77


def git(folder, *arguments):
    command = ["git", "-C", folder, "-c", "user.name=x", "-c", "user.email=x", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def release(folder, record):
    commit(folder, record)
    blob = git(folder, "rev-parse", "HEAD:digests.txt")
    (folder / "tests" / "data" / "released.txt").write_text(f"1.0 digests.txt {blob}\n")


def commit(folder, record):
    (folder / "digests.txt").write_text(record)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "x")


def check(folder):
    done = subprocess.run([sys.executable, SCRIPT, folder], capture_output=True, text=True)
    assert not done.stderr
    return done.returncode, done.stdout


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    (folder / "tests" / "data").mkdir(parents=True)
    git(folder, "init")
    release(folder, RECORD)
    return folder


def test_lines_may_be_added_and_moved(project):
    commit(project, "second 4567\nnew 89ab\nfirst 0123\n")
    assert check(project) == (0, "2 released lines checked, 0 faults, 0 records not checked\n")


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        ("first 0123\nsecond 4568\n", "changed or gone: second 4567"),
        ("second 4567\n", "changed or gone: first 0123"),
        (RECORD + "first ffff\n", "named twice: first"),
    ],
)
def test_a_committed_change_fails(project, record, complaint):
    commit(project, record)
    status, output = check(project)
    assert status == 1 and complaint in output


@pytest.mark.parametrize(
    ("kind", "released", "current", "status"),
    [
        ("enum", "A, B", "A, B, C", 0),
        ("enum", "A, B = 2,", "A, B = 2, C = 3,", 0),
        ("enum", "A, B = 2", "A, B = 20", 1),
        ("enum", "A, B", "A, B = 7", 1),
        ("enum", "A, B", "A, BC", 1),
        ("enum", "A, B", "A, C, B", 1),
        ("enum", "A, B", "A", 1),
        ("struct", "int a;", "int a; char b[4];", 0),
        ("struct", "int a;", "char b; int a;", 1),
        ("struct", "int a;", "long a; char b;", 1),
        ("struct", "int a; char b;", "int a;", 1),
    ],
)
def test_a_struct_or_an_enum_may_grow_only_at_its_end(project, kind, released, current, status):
    release(project, f"typedef {kind} sb_x {{ {released} }} sb_x;\n")
    commit(project, f"typedef {kind} sb_x {{ {current} }} sb_x;\n")
    assert check(project)[0] == status


def step(since="1.0", text="- Train again.\n", record="digests.txt", names="`second`"):
    return f"## Next\n\n### Upgrading from {since}\n\n{text}  Changed in `{record}`: {names}.\n"


@pytest.mark.parametrize(
    ("record", "names"),
    [("first 0123\nsecond 4568\n", "`second`"), ("other 89ab\n", "`first`,\n  `second`")],
)
def test_an_upgrade_step_allows_a_line_to_change_or_go(project, record, names):
    (project / "CHANGELOG.md").write_text(step(names=names))
    commit(project, record)
    assert check(project)[0] == 0


@pytest.mark.parametrize(
    "changelog",
    [
        step(since="0.9"),
        step(since="1.1"),
        step(text=""),
        step(record="other.txt"),
        step(names="`sec`"),
        step(names="`first`, `second`"),
        step().replace("Upgrading from", "Since"),
        "### Upgrading from 1.0\n\n- The `second` line of `digests.txt` is quicker.\n",
    ],
)
def test_only_the_step_for_that_line_and_release_allows_it(project, changelog):
    (project / "CHANGELOG.md").write_text(changelog)
    commit(project, "first 0123\nsecond 4568\n")
    assert check(project)[0] == 1


def test_a_line_that_is_released_again_needs_a_new_step(project):
    (project / "CHANGELOG.md").write_text(step())
    commit(project, "first 0123\nsecond 4568\n")
    with open(project / "tests" / "data" / "released.txt", "a") as file:
        print("1.1 digests.txt", git(project, "rev-parse", "HEAD:digests.txt"), file=file)
    assert check(project)[0] == 0
    commit(project, "first 0123\nsecond 4569\n")
    status, output = check(project)
    assert status == 1 and "released in 1.1: changed or gone: second 4568" in output


def test_each_kind_of_line_has_its_name():
    name_of = runpy.run_path(SCRIPT)["name_of"]
    lines = {
        "fill/3x37": '{"fill/3x37", "8db08fbaf8ea0ff7"},',
        "sb_at": "SB_API const sb_parameter *sb_at(const sb_parameters *all, size_t index);",
        "sb_backward": "typedef sb_status (*sb_backward)(const sb_tape_step *step);",
        "sb_pair": "typedef struct sb_pair { int (*first)(void); int second; } sb_pair;",
        "SB_SHAPE": "#define SB_SHAPE(...) 1",
        "SB_MOST": "enum { SB_MOST = 10 };",
        "samebits.sum": "samebits.sum argument 0 x",
    }
    assert [name_of(line) for line in lines.values()] == list(lines)


def test_a_removed_record_fails(project):
    (project / "digests.txt").unlink()
    status, output = check(project)
    assert status == 1 and "2 faults" in output


@pytest.mark.parametrize("released", ["", f"1.0 digests.txt {'1' * 40}\n"])
def test_an_empty_list_or_an_unknown_blob_fails(project, released):
    (project / "tests" / "data" / "released.txt").write_text(released)
    assert check(project)[0] == 1


def test_a_tarball_passes_unchanged_and_is_otherwise_skipped(project):
    shutil.rmtree(project / ".git")
    assert check(project)[0] == 0
    (project / "digests.txt").write_text("first 0123\n")
    status, output = check(project)
    assert status == SKIPPED and "NOT CHECKED" in output


def test_a_shallow_clone_is_skipped(project, tmp_path):
    commit(project, "first 0123\n")
    git(tmp_path, "clone", "--depth=1", project.as_uri(), "shallow")
    assert check(tmp_path / "shallow")[0] == SKIPPED
