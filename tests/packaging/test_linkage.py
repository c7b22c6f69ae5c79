import re
from pathlib import Path

import pytest
import yaml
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


def test_the_readme_example_builds_with_pkg_config(prefix):
    code = re.search(r"```c\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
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
    assert len(exported(prefix / "lib/libsamebits-clblast.so")) == 11
    assert "SONAME               libsamebits.so.1" in shell(
        f"objdump -p {prefix}/lib/libsamebits.so"
    )


def test_the_man_page_is_installed_and_has_no_fault(prefix):
    page = shell(f"groff -ww -man -Tascii -P-cbou {prefix}/share/man/man1/samebits.1 2>&1")
    assert "SYNOPSIS" in page and "warning" not in page


@pytest.fixture
def repository():
    """The working tree as a git repository, whether or not it is one."""
    files = (
        "CHANGELOG.md CMakeLists.txt LICENSE README.md pyproject.toml cl docs include scripts src"
    )
    shell(f'mkdir origin && (cd "$source" && cp -r {files} "$OLDPWD/origin")')
    shell(
        "git init -b main && git add . && git -c user.name=x -c user.email=x commit -m x",
        cwd="origin",
    )
    return Path("origin").resolve()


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


PIP = "unset PYTHONPATH; python3 -m pip -q --disable-pip-version-check"


def check_installed_package():
    program = "import samebits as s; print(s.sum(s.uniform(4, 1, 1, seed=0)), s.__file__)"
    output = shell(
        f"unset SAMEBITS_PREFIX; python3 -c '{program}' && site/bin/samebits --version",
        PYTHONPATH="site",
    )
    assert output.startswith("4.0 ") and "site/samebits" in output and "numerics version" in output
    assert Path("site/samebits/py.typed").exists()


def test_pip_installs_from_git_and_the_wheel_works_elsewhere(repository):
    shell(f"{PIP} wheel --no-deps git+file://{repository} && rm -rf {repository}")
    shell(f"{PIP} install --target site samebits-*.whl")
    check_installed_package()


# The workflow's apt-get resolves and downloads as on a runner, but installs nothing here.
AS_ON_A_RUNNER = """source "$source/scripts/lib/common.sh"
unset PYTHONPATH
sudo() { private_apt "$PWD/apt" "$(dpkg --print-architecture)" /var/lib/dpkg/status -d "${@:2}"; }
pip() { python3 -m pip -q --disable-pip-version-check "$@" --target site; }
"""
ON_EVERY_RUNNER = {"gcc", "libc6-dev", "make", "cmake"}


def test_the_workflow_installs_a_checkout_that_is_then_removed(repository):
    steps = yaml.safe_load((ROOT / "docs" / "ci.yml").read_text())["jobs"]["check"]["steps"]
    (install,) = (step["run"] for step in steps if step.get("name") == "Install")
    needed = shell(AS_ON_A_RUNNER + 'echo "${build_packages[@]}"').split()
    assert set(needed) - ON_EVERY_RUNNER <= set(install.split())
    Path("requirements.txt").write_text(f"samebits @ {repository.as_uri()}")
    # Without optimisation it builds in half the time, and the test above has the usual build.
    shell(f"{AS_ON_A_RUNNER}{install}rm -rf {repository}", SKBUILD_CMAKE_BUILD_TYPE="None")
    check_installed_package()
