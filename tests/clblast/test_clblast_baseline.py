"""The real CLBlast does what the other tests expect of the drop-in. It takes minutes to compile."""

import pytest
from clblast_calls import CLBLAST, ENUMS
from clblast_cases import FIRST_CASES
from test_clblast_routines import mistakes
from test_clblast_users import PASSED, count, float32_report

LACKING = {"Srot", "Stpsv"}
CHECKING_LESS = {"Sim2col", "Scol2im", "Sconvgemm", "SgemmBatched"}
# In CLBlast 1.5.3 these copy from beyond the end of a strided x, before any check.
FAULTY = {"Strmv", "Stbmv", "Stpmv"}


@pytest.mark.parametrize("routine", sorted(FIRST_CASES.keys() - LACKING - CHECKING_LESS - FAULTY))
def test_a_bad_argument_gets_the_same_status(queue, routine):
    for wrong, changes, name in mistakes(FIRST_CASES[routine]):
        assert queue.run(wrong, CLBLAST, **changes)[0] == ENUMS[name], (changes, name)


@pytest.mark.parametrize("routine", PASSED)
def test_its_own_test_passes_as_many_cases(routine):
    assert count(float32_report(routine), "passed") == PASSED[routine]
