"""One program, run with stock CLBlast and with the drop-in."""

import os

import numpy as np
from processes import shell


def parsed(output):
    lines = [line.split() for line in output.splitlines()]
    return [(name, int(status), [float.fromhex(x) for x in rest]) for name, status, *rest in lines]


def test_results_and_statuses_agree(prefix, outside):
    ours = shell(f"LD_PRELOAD={prefix}/lib/libsamebits-clblast.so {outside}/clblast_user")
    assert shell(f"{outside}/clblast_relinked") == ours
    stock = shell(f"{outside}/clblast_user")
    assert stock != ours and len({status for _, status, _ in parsed(stock)}) >= 14
    for (name, status, values), (_, wanted, theirs) in zip(
        parsed(ours), parsed(stock), strict=True
    ):
        assert status == wanted, name
        np.testing.assert_allclose(values, theirs, rtol=2e-6, atol=5e-5, err_msg=name)


def test_stock_differs_between_implementations_and_ours_does_not(outside):
    def outputs(program):
        run = f"RUSTICL_ENABLE=llvmpipe {outside}/{program} short"
        return {shell(run, OCL_ICD_VENDORS=icd) for icd in os.environ["FLEET_ICDS"].split(":")}

    assert len(outputs("clblast_relinked")) == 1 < len(outputs("clblast_user"))


def test_a_machine_without_a_cpp_compiler_builds_all_but_the_drop_in():
    printed = shell('cmake -S "$source" -B b -DSAMEBITS_MPI=OFF', CXX="false")
    assert "drop-in is left out" in printed
    targets = shell("cmake --build b --target help")
    assert "samebits_cli" in targets and "samebits-clblast" not in targets
