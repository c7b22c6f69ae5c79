import re
from pathlib import Path

from processes import ROOT, shell

EXAMPLE = (ROOT / "tests" / "data" / "example.txt").read_text()
FLAGS = "-Wall -Wextra -Wpedantic -Werror"


def test_programs_build_against_the_cmake_package(outside):
    assert shell(f"{outside}/own_queue") == "5 11 11 25\n"
    assert shell(f"{outside}/own_model") == EXAMPLE


def test_the_gpt_example_resumes_to_its_recorded_digest(outside):
    recorded = dict(map(str.split, (ROOT / "tests/data/programs.txt").read_text().splitlines()))
    gpt = f'{outside}/gpt "$source/tests/data/sample.csv"'
    whole, resumed = shell(f"{gpt} whole 150"), shell(f"{gpt} cut 40 >log && {gpt} cut 150")
    assert whole == resumed and "step 150, loss 1.4" in whole
    assert shell("sha256sum whole cut").split()[::2] == [recorded["gpt"]] * 2


def test_the_guides_example_builds_with_pkg_config(prefix):
    code = re.search(r"```c\n(.*?)```", (ROOT / "docs/guides/c.md").read_text(), re.S)[1]
    Path("example.c").write_text(code)
    build = f"cc {FLAGS} example.c $(pkg-config --cflags --libs samebits) && ./a.out"
    output = shell(build, PKG_CONFIG_PATH=prefix / "lib/pkgconfig", LD_LIBRARY_PATH=prefix / "lib")
    assert f"// {output.strip()} " in code


def test_each_header_compiles_alone_as_c_and_cxx(prefix):
    includes = (
        f"-I{prefix}/include -DOMPI_SKIP_MPICXX $(mpicc --showme:compile | sed 's/-I/-isystem/g')"
    )
    for header in (prefix / "include" / "samebits").iterdir():
        for compiler in ("gcc -xc -std=c11", "g++ -xc++ -std=c++11"):
            shell(f"{compiler} {FLAGS} {includes} -fsyntax-only -include {header} - <<<''")
    program = f'g++ -xc++ {includes} "$source/tests/programs/outside/own_queue.c" -L{prefix}/lib'
    assert (
        shell(f"{program} -lsamebits -lOpenCL && ./a.out", LD_LIBRARY_PATH=prefix / "lib")
        == "5 11 11 25\n"
    )


def exported(library):
    return {line.split()[-1] for line in shell(f"nm -D --defined-only {library}").splitlines()}


def test_the_api_is_the_recorded_one(prefix):
    """To add to it: scripts/list_api.py > tests/data/api.txt. A released line never changes."""
    record = (ROOT / "tests" / "data" / "api.txt").read_text()
    assert (
        shell(f'python3 "$source/scripts/list_api.py" {prefix}/include').splitlines()
        == record.splitlines()
    )
    functions = set(re.findall(r"^SB_API .*?(sb_\w+)\(", record, re.M))
    assert (
        exported(prefix / "lib/libsamebits.so") | exported(prefix / "lib/libsamebits-mpi.so")
        == functions
    )
    assert "SONAME               libsamebits.so.1" in shell(
        f"objdump -p {prefix}/lib/libsamebits.so"
    )


def test_the_man_page_is_installed_and_has_no_fault(prefix):
    page = shell(f"groff -ww -man -Tascii -P-cbou {prefix}/share/man/man1/samebits.1 2>&1")
    assert "SYNOPSIS" in page and "warning" not in page


def test_fetch_content_with_clang_and_no_optional_dependency(repository):
    options = f"-DSAMEBITS_GIT=file://{repository} -DCMAKE_C_COMPILER=clang-14 -DSAMEBITS_WERROR=ON"
    shell(f'cmake -S "$source/tests/programs/outside" -B b {options} && cmake --build b')
    assert not re.search(
        "(csv|jansson|nettle|utf8proc|clblast|MPI_C)_", Path("b/CMakeCache.txt").read_text()
    )
    assert shell("b/own_model") == EXAMPLE


def test_cpack_makes_a_deb_and_a_tarball():
    shell('cpack --config "$SAMEBITS_BUILD/CPackConfig.cmake" -B .')
    assert "libjansson" in shell("dpkg-deb -f *.deb Depends")
    shell("dpkg-deb -x *.deb deb && tar xzf *.tar.gz")
    for tree in ("deb/usr", "samebits-*-Linux"):
        assert "equal" in shell(
            f"{tree}/bin/samebits verify --only digest && ls {tree}/lib*/libsamebits.a"
        )
