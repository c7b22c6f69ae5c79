"""samebits doctor, with the real PyTorch and spaCy and a compiler that knows no C++20."""

import re

import pytest
from processes import doctor, printed


@pytest.fixture
def old_compiler(tmp_path):
    script = tmp_path / "compiler"
    script.write_text('[ "$1" = --version ] && echo "g++ 7.5" || exec c++ "$@" -std=c++14')
    return f"sh {script}"


def test_it_is_only_a_warning_while_the_gate_is_in_the_cache(old_compiler):
    printed("-c", "import samebits.torch; samebits.torch.enable()")
    report = doctor(0, CXX=old_compiler)
    assert "g++ 7.5 cannot build a small test" in report["warning compiler"]
    assert re.match(r"2\.\d+", report["ok PyTorch"]) and "with Thinc" in report["ok spaCy"]


def test_it_is_a_problem_where_the_gate_must_be_built(tmp_path):
    script = tmp_path / "compiler"
    script.write_text('[ "$1" = --version ] && echo "g++ 7.5" || { echo "no $1" >&2; exit 1; }')
    report = doctor(1, CXX=f"sh {script}", SAMEBITS_CACHE=str(tmp_path))
    expected = r"g\+\+ 7.5 cannot .* install a newer g\+\+.* no -std=c\+\+20"
    assert re.search(expected, report["PROBLEM compiler"])
    assert "needs the compiler" in report["skipped PyTorch"]
