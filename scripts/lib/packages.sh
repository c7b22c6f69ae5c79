# shellcheck shell=bash disable=SC2154
# Gets Debian, PyPI and conda-forge packages. Without root, Debian's are unpacked under $deps.

local_root=$deps/root

# shellcheck disable=SC2034
{
    build_packages=(gcc libc6-dev make cmake ocl-icd-opencl-dev pocl-opencl-icd
        libcsv-dev libjansson-dev nettle-dev libutf8proc-dev)
    test_packages=(libcriterion-dev libmpfr-dev libclblast-dev g++)
    # The digests of tests/data/programs.txt hold for these versions.
    peer_requirements=(torch==2.16.0 spacy==3.8.21 thinc==8.3.14 safetensors numpy cffi pytest pytest-xdist expecttest
        transformers==5.27.1 accelerate==1.16.0 peft==0.22.0 lightning==2.6.6 torchvision==0.29.2
        onnx==1.24.0 onnxscript==0.7.2 onnxruntime==1.32.0)
    mpi_packages=(libopenmpi-dev openmpi-bin)
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]] ||
        [[ -e $local_root/.have/$1 ]]
}

# private_apt STATE ARCHITECTURE STATUS_FILE ARGUMENT...: runs apt-get with its own lists and cache, which
# needs no root.
private_apt() {
    mkdir -p "$1/lists/partial" "$1/cache/archives/partial"
    quietly apt-get -qq -y --no-install-recommends -o Debug::NoLocking=1 -o Acquire::Retries=3 \
        -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)" \
        -o "Dir::State=$1" -o "Dir::State::status=$3" -o "Dir::Cache=$1/cache" "${@:4}"
}

# unpack_archives STATE FOLDER
unpack_archives() {
    local archive
    mkdir -p "$2"
    for archive in "$1"/cache/archives/*.deb; do
        dpkg -x "$archive" "$2" && rm "$archive" || return 1
    done
}

# unpack_packages FOLDER ARCHITECTURE STATUS_FILE PACKAGE...: unpacks the packages, and those of their
# dependencies that the dpkg status file lacks.
unpack_packages() {
    local state=$deps/apt/$2
    local apt=(private_apt "$state" "$2" "$3")
    "${apt[@]}" update && "${apt[@]}" --download-only install "${@:4}" && unpack_archives "$state" "$1"
}

# Prints the machine's own sources of Debian, with another component.
debian_sources() {
    local state=$deps/apt/$2
    private_apt "$state" "$2" /dev/null update || true
    # shellcheck disable=SC2016
    apt-get indextargets -o "Dir::State=$state" -o "Dir::Cache=$state/cache" \
        --format "deb \$(REPO_URI) \$(RELEASE) $1" 'Label: Debian' 'Identifier: Packages' | sort -u
}

# need_unpacked NAME COMPONENT PACKAGE...: unpacks those packages of Debian alone, without their
# dependencies, in $deps/debian/NAME. They are never installed, even by root.
need_unpacked() {
    local folder=$deps/debian/$1 state=$deps/apt/$1 architecture
    [[ $(cat "$folder/.have" 2>/dev/null) != "${*:3}" ]] || return 0
    say "unpacking ${*:3}"
    architecture=$(dpkg --print-architecture) || return 1
    rm -rf "$folder" "$state" && mkdir -p "$state"
    debian_sources "$2" "$architecture" >"$state/sources.list"
    [[ -s $state/sources.list ]] || { say "apt has no source of Debian, where ${*:3} come from" && return 1; }
    local apt=(private_apt "$state" "$architecture" /dev/null
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null)
    "${apt[@]}" update && (cd "$state/cache/archives" && "${apt[@]}" download "${@:3}") &&
        unpack_archives "$state" "$folder" && echo "${*:3}" >"$folder/.have"
}

# Points links and linker scripts at wherever their targets really are.
mend_local_root() {
    local link target candidate script
    while IFS= read -r link; do
        target=$(readlink "$link")
        [[ $target == /* ]] || target=$(realpath -ms "$(dirname "${link#"$local_root"}")/$target")
        for candidate in "$local_root$target" "$target"; do
            if [[ -e $candidate ]]; then
                ln -sfn "$candidate" "$link"
                break
            fi
        done
    done < <(find "$local_root" -xtype l)
    for script in "$local_root"/usr/lib/*-linux-gnu/lib[cm].so; do
        [[ -f $script ]] || continue
        sed -i -E "s# (/usr/lib/[^ ]*\\.a)# $local_root\\1#" "$script"
    done
}

use_local_root() {
    [[ -d $local_root/.have && :$PATH: != *:$local_root/usr/bin:* ]] || return 0
    local usr=$local_root/usr triplet libraries
    triplet=$(uname -m)-linux-gnu
    libraries=$usr/lib/$triplet:$local_root/lib/$triplet:$usr/lib:$usr/lib/$triplet/openblas-pthread
    export PATH=$usr/bin:$PATH
    export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    export LIBRARY_PATH=$libraries${LIBRARY_PATH:+:$LIBRARY_PATH}
    export C_INCLUDE_PATH=$usr/include:$usr/include/$triplet${C_INCLUDE_PATH:+:$C_INCLUDE_PATH}
    # C++ must find the C library's headers after its own, which CPLUS_INCLUDE_PATH cannot arrange.
    export CXXFLAGS="-idirafter $usr/include -idirafter $usr/include/$triplet ${CXXFLAGS:-}"
    export CMAKE_PREFIX_PATH=$usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
    # PoCL links each kernel against libgcc.
    local gcc_libraries=("$usr/lib/gcc/$triplet"/*)
    LIBRARY_PATH+=:${gcc_libraries[0]}
    # One folder lists both the system's drivers and the unpacked ones.
    export OCL_ICD_VENDORS=${OCL_ICD_VENDORS:-$local_root/etc/OpenCL/vendors}
    mkdir -p "$local_root/etc/OpenCL/vendors"
    cp -u /etc/OpenCL/vendors/*.icd "$local_root/etc/OpenCL/vendors" 2>/dev/null || true
}

need_packages() {
    local package missing=() elevate=()
    if ! command -v apt-get >/dev/null; then
        say "this is not Debian or Ubuntu; assuming that these are installed: $*"
        return 0
    fi
    for package; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID == 0)) || { sudo -n true 2>/dev/null && elevate=(sudo -n); }; then
        say "installing ${missing[*]}"
        # One broken source must not stop packages that the others have.
        quietly "${elevate[@]}" apt-get -qq update || true
        quietly "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get -qq -y --no-install-recommends -o Acquire::Retries=3 install "${missing[@]}"
        return
    fi
    [[ $local_root != *[[:space:]:]* ]] ||
        die "without root, packages go to $local_root, and compilers need a path without spaces or colons: set SAMEBITS_DEPS"
    say "no root, so unpacking into $local_root: ${missing[*]}"
    unpack_packages "$local_root" "$(dpkg --print-architecture)" /var/lib/dpkg/status "${missing[@]}" || return 1
    mend_local_root
    mkdir -p "$local_root/.have"
    (cd "$local_root/.have" && touch "${missing[@]}")
    use_local_root
}

# Prints the path of a file that a Debian package installs, wherever it went.
package_file() { if [[ -e $local_root$1 ]]; then echo "$local_root$1"; else echo "$1"; fi; }

# need_python NAME REQUIREMENT...: installs them into a folder of that name, for with_python.
need_python() {
    python3 -m pip --version >/dev/null 2>&1 || need_packages python3 python3-pip ca-certificates
    local folder=$deps/python/$1 contents
    contents="$(python3 --version) ${*:2}"
    [[ $(cat "$folder/.have" 2>/dev/null) != "$contents" ]] || return 0
    say "installing ${*:2}"
    rm -rf "$folder"
    # Unpacked certificates are not yet the one bundle that pip reads.
    if [[ ! -e /etc/ssl/certs/ca-certificates.crt && -d $local_root/usr/share/ca-certificates ]]; then
        awk 1 "$local_root"/usr/share/ca-certificates/*/*.crt >"$local_root/certificates.crt"
        export PIP_CERT=${PIP_CERT:-$local_root/certificates.crt}
    fi
    quietly python3 -m pip install --no-cache-dir --no-compile --target "$folder" "${@:2}" && echo "$contents" >"$folder/.have"
}

# with_python NAME COMMAND...: bytecode is always kept, outside the tree. Without it each of the
# tests' many processes would compile PyTorch's sources anew.
with_python() {
    PYTHONPATH=$deps/python/$1:$root/src/python PATH=$deps/python/$1/bin:$PATH \
        PYTHONDONTWRITEBYTECODE='' PYTHONPYCACHEPREFIX=$deps/python/bytecode "${@:2}"
}

# need_conda NAME SPECIFICATION: creates an environment in $deps/conda/NAME.
need_conda() {
    local folder=$deps/conda/$1 tool
    [[ ! -e $folder/.have ]] || return 0
    tool=$(command -v micromamba || command -v mamba || command -v conda) || {
        say "$2 comes from conda-forge, which needs micromamba, mamba or conda on PATH"
        return 1
    }
    say "installing $2"
    rm -rf "$folder"
    quietly "$tool" create -q -y -p "$folder" --override-channels -c conda-forge "$2" && touch "$folder/.have"
}

use_local_root
