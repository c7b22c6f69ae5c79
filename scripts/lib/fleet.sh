# shellcheck shell=bash disable=SC2154
# The checks of the fleet, whose lines tests/register.cmake lists.

# Rusticl takes about a minute to compile each elementary function of float64, so "most" runs only
# the small cases of the families that hold those.
slow_families=(reduce_float64 samplers_float64 window)

# verify_on PLATFORM CASES [FAMILY]
verify_on() {
    local flags=()
    [[ $2 != quick && ($2 != most || " ${slow_families[*]} " != *" $3 "*) ]] || flags+=(--quick)
    "on_$1" verify "${flags[@]}" ${3:+--only "$3"}
}

# verifies PLATFORM CASES. After each launch Oclgrind goes through every buffer that there has ever
# been, so it gets a process for each family.
verifies() {
    local family
    if [[ $1 == oclgrind || $2 == most ]]; then
        for family in $(family_names --quick); do verify_on "$@" "$family"; done
    else
        verify_on "$@"
    fi
}

first_step() { "$@" --max-steps 1 --out "$folder"; }
later_steps() { "$@" --resume --out "$folder"; }

# resumes RUN PLATFORM: goes on from the checkpoint of a first step on PoCL.
resumes() {
    local folder
    folder=$(mktemp -d "$build/run.XXXXXX")
    SAMEBITS_SCHEDULE=cpu trained_digest "$1" first_step on_pocl >/dev/null
    [[ -e $folder/checkpoint.safetensors ]]
    trains "$1" later_steps "on_$2"
    rm -r "$folder"
}

# fleet_line PLATFORM CASES RUN VARIABLE=VALUE...
fleet_line() {
    unset SAMEBITS_DEVICE SAMEBITS_SCHEDULE SAMEBITS_ARITHMETIC SAMEBITS_LANES SAMEBITS_GROUP_SIZE
    export "${@:4}"
    verifies "$1" "$2"
    trains "$3" "on_$1"
    resumes "$3-cnn" "$1"
    resumes "$3-stack" "$1"
}

# Splits each fma in NVIDIA's code into a multiply and an add, which changes only last bits. The
# probe is spared, or the library would fall back on software floating point.
finds_fault_in_ptx() {
    local folder=$build/emulated_gpu/planted status=0
    local verify=(with_nvidia env -u SAMEBITS_DEVICE "EMULATED_GPU_CACHE=$folder" SAMEBITS_CACHE=off "$build/samebits" verify --quick --only matmul)
    rm -rf "$folder" && mkdir "$folder"
    "${verify[@]}"
    grep -L '^\.entry probe' "$folder"/*.ptx |
        xargs -d '\n' sed -i -E 's/^\sfma\.rn\.f32\s+(\S+), (\S+, \S+), /mul.rn.f32 _, \2; add.rn.f32 \1, _, /'
    "${verify[@]}" >"$folder/log" || status=$?
    grep DIFFERENT "$folder/log" && ((status == 1))
}
