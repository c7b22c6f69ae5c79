# shellcheck shell=bash
# Every script sources this, for where things are, how to get packages, and how to build.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
deps=${SAMEBITS_DEPS:-$root/.deps}
build=${SAMEBITS_BUILD:-$root/build}
# A check that could not run exits with this status.
# shellcheck disable=SC2034
SKIPPED=77

say() { printf '== %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "$(basename "$0")" "$*" >&2
    exit 2
}

# Shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        return 1
    }
}

# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

# Builds $target, or everything, into $build. Arguments go to CMake.
build_project() {
    # A script that CTest starts must leave the build alone, since other tests are using it.
    [[ ${already_built:-} != "$build" ]] || return 0
    say "building"
    quietly cmake -S "$root" -B "$build" "$@" &&
        quietly cmake --build "$build" --parallel "$(nproc)" --target "${target:-all}"
}

# Installs the build into $build/installed, where the Python package in src/python then finds it.
install_build() {
    export SAMEBITS_PREFIX=$build/installed
    rm -rf "$SAMEBITS_PREFIX"
    quietly cmake --install "$build" --prefix "$SAMEBITS_PREFIX"
}

# family_names [--quick]: prints the families that `samebits verify --only` takes with that option.
# Three of them have no small cases, as Rusticl takes minutes to compile their kernels.
family_names() {
    basename -s .c "$root"/src/conformance/*/*.c |
        if [[ ${1:-} == --quick ]]; then grep -vxE 'activation_float64|elementary_float64|special'; else cat; fi
}

# run_field RUN FROM TO: prints those columns of the run's line in tests/data/runs.txt. TO is 0 for all.
run_field() { awk -v name="$1" -v from="$2" -v to="$3" \
    '$1 == name { for (i = from; i <= (to ? to : NF); i++) print $i }' "$root/tests/data/runs.txt"; }
expected_digest() { run_field "$1" 2 2; }

# trained_digest RUN COMMAND...: trains that run with the command, which ends in samebits.
trained_digest() {
    local arguments
    mapfile -t arguments < <(run_field "$1" 3 0)
    "${@:2}" train "$root/tests/data/sample.csv" "${arguments[@]}" | sed -n '$s/^digest //p'
}

# trains RUN COMMAND...: succeeds if that run gives its recorded digest.
trains() {
    local digest
    digest=$(trained_digest "$@") || return
    echo "$1: trained $digest, expected $(expected_digest "$1")"
    [[ $digest == "$(expected_digest "$1")" ]]
}
