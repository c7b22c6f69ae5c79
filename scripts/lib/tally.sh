# shellcheck shell=bash
# Counts checks. A check that returns 77 could not run, and is counted as skipped.

SKIPPED=77
passed=0 failed=() skipped=()

# record NAME STATUS SECONDS
record() {
    case $2 in
    0) passed=$((passed + 1)) && echo "ok       $1 ($3 s)" ;;
    "$SKIPPED") skipped+=("$1") && echo "SKIPPED  $1" ;;
    *) failed+=("$1") && echo "FAILED   $1 ($3 s)" ;;
    esac
}

# check NAME COMMAND...
check() {
    local start=$SECONDS status=0
    "${@:2}" || status=$?
    record "$1" "$status" $((SECONDS - start))
}

# Under CI a skip fails too, because CI can install everything.
conclude() {
    ((${#failed[@]} == 0)) || printf 'FAILED: %s\n' "${failed[@]}"
    ((${#skipped[@]} == 0)) || printf 'SKIPPED: %s\n' "${skipped[@]}"
    echo "$1: $passed passed, ${#failed[@]} failed, ${#skipped[@]} skipped"
    ((${#failed[@]} == 0)) && [[ ${#skipped[@]} == 0 || -z ${CI:-} ]]
}
