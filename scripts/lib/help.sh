# shellcheck shell=bash
# A script that sources this answers --help with its opening comment, before it installs anything.
if [[ ${1:-} == --help ]]; then
    sed -nE '1d; /^# shellcheck|^[^#]|^$/q; s/^# ?//p' "$0"
    exit 0
fi
