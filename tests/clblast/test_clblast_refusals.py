"""No routine of the real CLBlast computes unless the user allows it."""

import os
import re
import subprocess
import sys

import pytest
from clblast_calls import CLBLAST, DROP_IN, ENUMS, cpp_symbol, exported
from clblast_cases import FIRST_CASES
from processes import ROOT, shell

# These tune CLBlast's kernels, manage their cache, or turn an exception into a status.
COMPUTES_NOTHING = re.compile(
    r"(CLBlast|clblast::StatusCode clblast::)(Tune|ClearCache|FillCache|OverrideParameters)"
)
# A public routine either has an unmangled name, or is a template that returns a status. The rest
# are CLBlast's own classes and helpers, which no installed header declares.
ROUTINES = {
    symbol: name
    for symbol, name in exported(CLBLAST).items()
    if (symbol == name or name.startswith("clblast::StatusCode "))
    and not COMPUTES_NOTHING.match(name)
}
SERVED = [*FIRST_CASES, "SGemmTempBufferSize"]
UNSERVED = ROUTINES.keys() - {f"CLBlast{name}" for name in SERVED} - set(map(cpp_symbol, SERVED))

# Calls each symbol twice, with the address of zeros for every argument, so the queue is null.
CALL_EACH = """
import ctypes, sys
library, zeros = ctypes.CDLL(sys.argv[1]), ctypes.create_string_buffer(64)
for symbol in sys.argv[2:]:
    print(*(library[symbol](*[zeros] * 32) for _ in range(2)))
"""


def run(*arguments, **variables):
    """Returns the lines of standard output and of standard error."""
    paths = f"{ROOT}/tests/support:{ROOT}/tests/clblast:{os.environ['PYTHONPATH']}"
    done = subprocess.run(
        [sys.executable, "-c", *arguments],
        env=os.environ | {"PYTHONPATH": paths} | variables,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines(), done.stderr.splitlines()


def test_the_drop_in_defines_every_routine_that_clblast_exports():
    assert len(ROUTINES) > 400
    assert ROUTINES.keys() - exported(DROP_IN).keys() == set()
    for name in exported(DROP_IN).values():
        assert name.startswith(("CLBlast", "clblast::StatusCode ")) and not COMPUTES_NOTHING.match(
            name
        )


def test_the_drop_in_loads_no_cpp_library():
    assert "c++" not in shell(f"objdump -p {DROP_IN} | grep NEEDED")


@pytest.mark.parametrize("setting", ["", "0"])
def test_each_unserved_routine_is_refused_and_names_itself_once(setting):
    symbols = sorted(UNSERVED)
    statuses, messages = run(CALL_EACH, DROP_IN, *symbols, SAMEBITS_CLBLAST_FALLBACK=setting)
    assert statuses == ["{0} {0}".format(ENUMS["NotImplemented"])] * len(symbols)
    for symbol, message in zip(symbols, messages, strict=True):
        name = ROUTINES[symbol].removeprefix("clblast::StatusCode ").split("(")[0]
        name = re.sub(r" (?=>)|, \w+", "", name).replace("unsigned short", "half")
        assert message.startswith(f"samebits: {name} is not implemented")
        assert "SAMEBITS_CLBLAST_FALLBACK=1" in message


@pytest.mark.parametrize("preload", ["", DROP_IN], ids=["loaded_locally", "preloaded"])
def test_with_the_fallback_each_unserved_routine_answers_as_clblast_does(preload):
    # The batched routines would read the address as their count.
    symbols = sorted(symbol for symbol in UNSERVED if "Batched" not in symbol)
    theirs, _ = run(CALL_EACH, CLBLAST, *symbols)
    ours, messages = run(
        CALL_EACH, DROP_IN, *symbols, LD_PRELOAD=preload, SAMEBITS_CLBLAST_FALLBACK="1"
    )
    assert ours == theirs and theirs.count("{0} {0}".format(ENUMS["InvalidCommandQueue"])) > 250
    assert not any(message.startswith("samebits") for message in messages)


def test_a_program_that_opens_clblast_itself_is_served_through_the_cpp_api():
    """dlsym on CLBlast's handle finds its own C routines, which call the preloaded C++ ones."""
    program = f"""
from clblast_cases import FIRST_CASES, Queue
case = FIRST_CASES["Stpsv"]  # which CLBlast lacks
case.verify(*Queue().run(case, "{CLBLAST}"))
"""
    run(program, LD_PRELOAD=DROP_IN)
