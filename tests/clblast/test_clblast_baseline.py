"""The real CLBlast does what the other tests expect of the drop-in. It takes minutes to compile."""

import pytest
from clblast_calls import CLBLAST, ENUMS
from clblast_cases import FIRST_CASES
from test_clblast_routines import mistakes
from test_clblast_users import PASSED, count, float32_report

# CLBlast lacks the first two. In the others it leaves some buffers unchecked.
NOT_COMPARABLE = {"Srot", "Stpsv", "Sim2col", "Scol2im", "Sconvgemm"}


@pytest.mark.parametrize("routine", sorted(FIRST_CASES.keys() - NOT_COMPARABLE))
def test_a_bad_argument_gets_the_same_status(queue, routine):
    for wrong, changes, name in mistakes(FIRST_CASES[routine]):
        assert queue.run(wrong, CLBLAST, **changes)[0] == ENUMS[name], (changes, name)


@pytest.mark.parametrize("routine", PASSED)
def test_its_own_test_passes_as_many_cases(routine):
    assert count(float32_report(routine), "passed") == PASSED[routine]
