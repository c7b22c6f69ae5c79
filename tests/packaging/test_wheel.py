"""Tests the wheel and the sdist of scripts/wheel, and what a build says when something is missing.

`scripts/wheel --check` tries each way to install in a bare root.
"""

import os
import shlex
import sys
import tarfile
import zipfile
from fnmatch import fnmatch
from pathlib import Path

import pytest
from processes import ROOT, shell

PIP = "env -u PYTHONPATH python3 -m pip -q --disable-pip-version-check"
PYTHON = f"env -u SAMEBITS_PREFIX {sys.executable}"
EXAMPLE = (ROOT / "tests" / "data" / "example.txt").read_text()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The folder of the wheel and the sdist. The wheel is installed in its subfolder `site`."""
    build = tmp_path_factory.mktemp("build")
    shell(shlex.quote(str(ROOT / "scripts" / "wheel")), SAMEBITS_BUILD=build)
    shell(f"{PIP} install --no-deps --target site samebits-*-manylinux*.whl", cwd=build / "wheel")
    return build / "wheel"


@pytest.fixture
def native(built, monkeypatch):
    """Puts the installed package on Python's path, and returns the prefix that it names."""
    monkeypatch.setenv("PYTHONPATH", str(built / "site"), prepend=os.pathsep)
    prefix = Path(shell(f"{PYTHON} -c 'import samebits; print(samebits.prefix())'").strip())
    assert prefix == built / "site/samebits/native"
    return prefix


def test_the_command_runs_on_the_libraries_of_the_wheel(built, native):
    command = f"env -u SAMEBITS_PREFIX {built}/site/bin/samebits"
    version = shell(f"{PYTHON} -c 'import samebits; print(samebits.__version__)'").strip()
    assert f"samebits {version}," in shell(f"{command} --version")
    assert (built / f"samebits-{version}.tar.gz").exists()
    assert "equal: " in shell(f"{command} verify --only digest")
    loaded = shell(f"env -u LD_LIBRARY_PATH ldd {native}/bin/samebits")
    for library in ("OpenCL", "csv", "jansson", "nettle", "utf8proc"):
        assert any(fnmatch(line, f"*lib{library}.so* => {native}/*") for line in loaded.split("\n"))


def test_every_file_of_the_python_package_is_installed(built):
    def files(folder):
        paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        return {path for path in paths if "__pycache__" not in path.parts}

    assert files(ROOT / "src/python/samebits") <= files(built / "site/samebits")


@pytest.mark.skipif(os.cpu_count() == 1, reason="one core gets no workers")
def test_the_wheels_workers_compile_kernels(native, tmp_path):
    program = (
        "import numpy as np, samebits as sb; x = sb.to_device(np.ones(4, np.float32));"
        "print(np.asarray(sb.add(sb.multiply(x, x), x)))"
    )

    def kernels_compiled_by_the_program(name, **variables):
        output = shell(
            f"{PYTHON} -c '{program}' 2>&1",
            SAMEBITS_CACHE="off",
            POCL_CACHE_DIR=tmp_path / name,
            POCL_DEBUG="general",
            POCL_WORK_GROUP_SPECIALIZATION=1,
            **variables,
        )
        return output.count("Built a specialized")

    alone = kernels_compiled_by_the_program("alone", SAMEBITS_COMPILE_WORKERS="off")
    assert kernels_compiled_by_the_program("helped") < alone


def test_c_programs_build_against_the_wheels_cmake_package(native):
    options = f"-Dsamebits_DIR={native}/lib/cmake/samebits"
    shell(f'env -u CMAKE_PREFIX_PATH cmake -S "$source/tests/programs/with_wheel" -B . {options}')
    shell("cmake --build .")
    assert shell("./own_model") == EXAMPLE
    assert shell("./own_queue") == "5 11 11 25\n"
    assert shell(f"grep -cE '^OpenCL_(INCLUDE_DIR|LIBRARY):.*={native}/' CMakeCache.txt") == "2\n"


def test_a_c_program_builds_against_the_wheel_with_pkg_config(native):
    build = 'cc "$source/docs/example.c" $(pkg-config --cflags --libs samebits)'
    assert shell(f"{build} && ./a.out", PKG_CONFIG_PATH=native / "lib/pkgconfig") == EXAMPLE


def test_the_wheels_drop_in_for_clblast_gives_the_bits_of_the_installed_one(
    native, prefix, outside
):
    from_wheel, installed = (
        shell(f"LD_PRELOAD={tree}/lib/libsamebits-clblast.so {outside}/clblast_user")
        for tree in (native, prefix)
    )
    assert from_wheel == installed != shell(f"{outside}/clblast_user")


def problems(wheel, sdist):
    return shell(f'python3 "$source/scripts/distribution/check_contents.py" {wheel} {sdist}', 1)


@pytest.mark.parametrize(
    ("left_out", "message"),
    [
        ("*/libjansson/copyright", "bundles libjansson without its licence"),
        ("*/libOpenCL/*", "bundles libOpenCL without its licence"),
        ("*/OpenCL-headers/Apache-2.0", "bundles OpenCL-headers without the text of Apache-2.0"),
        ("*/libcsv/LGPL-2.1", "bundles libcsv without the text of LGPL-2.1"),
        ("*/libnettle/GPL-3", "bundles libnettle without the text of GPL-3"),
        ("*/sources/libcsv*.orig.*", "bundles libcsv, which is under the LGPL, without its source"),
        ("*/licenses/LICENSE", "lacks the licence of samebits"),
    ],
)
def test_the_check_finds_a_missing_licence(built, left_out, message):
    (path,) = built.glob("*.whl")
    with zipfile.ZipFile(path) as wheel, zipfile.ZipFile("cut.whl", "w") as cut:
        for name in wheel.namelist():
            if not fnmatch(name, left_out):
                cut.writestr(name, wheel.read(name))
    assert problems("cut.whl", f"{built}/*.tar.gz") == f"the wheel {message}\n"


def test_the_check_finds_an_unknown_library_and_build_output(built):
    shell(f"cp {built}/*.whl more.whl")
    with zipfile.ZipFile("more.whl", "a") as wheel, tarfile.open("sdist.tar", "w") as sdist:
        wheel.write("/bin/sh", "samebits.libs/libz-1a2b.so.1")
        sdist.add(Path("/bin/sh").resolve(), "samebits/src/a.out")
    assert problems("more.whl", "sdist.tar").splitlines() == [
        "the wheel bundles libz-1a2b without its licence",
        "the sdist holds build output: samebits/src/a.out",
    ]


# CMake then finds no header.
WITHOUT_LIBRARIES = "-DCMAKE_FIND_ROOT_PATH=/nowhere -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
REMEDY = "apt-get install ocl-icd-opencl-dev libcsv-dev libjansson-dev nettle-dev libutf8proc-dev\n"


def test_pip_installs_from_git_and_fetches_the_missing_libraries(repository):
    # Without optimisation it builds in half the time, and the wheel has had the usual build.
    install = f"{PIP} install --no-deps --target site git+{repository.as_uri()}"
    shell(install, CMAKE_ARGS=WITHOUT_LIBRARIES, SKBUILD_CMAKE_BUILD_TYPE="None")
    shell(f"rm -rf {repository} && ls site/*.dist-info/licenses/bundled/libcsv/copyright")
    command = f'PYTHONPATH="site:$PYTHONPATH" {PYTHON} -m samebits'
    assert "equal: " in shell(f"{command} verify --only digest")


def test_cmake_names_all_missing_libraries_in_one_command():
    assert REMEDY in shell(f'cmake -S "$source" -B . {WITHOUT_LIBRARIES}', 1)


def test_pip_ends_with_that_command_if_it_cannot_fetch_them(tmp_path):
    Path("apt.conf").write_text(
        'Dir::Etc::SourceList "/dev/null"; Dir::Etc::SourceParts "/dev/null";'
    )
    variables = {"CMAKE_ARGS": WITHOUT_LIBRARIES, "APT_CONFIG": tmp_path / "apt.conf"}
    output = shell(f'{PIP} wheel --no-deps "$source"', 1, **variables)
    assert REMEDY in "".join(output.splitlines(keepends=True)[-25:])


def test_pip_asks_for_a_compiler_before_it_builds():
    output = shell(f'{PIP} wheel --no-deps "$source"', 1, CC="no-such-compiler")
    assert "apt-get install g++" in output and "CMake" not in output
