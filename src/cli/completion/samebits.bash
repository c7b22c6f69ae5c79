# shellcheck shell=bash
# Completes the samebits command in bash. The command itself says what can come next.

_samebits() {
    local program=${1/#\~/$HOME} current=$2 words=() word kind
    # Bash splits --trace=FILE into three words.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || words+=("$word")
    done
    COMPREPLY=()
    {
        read -r kind
        while IFS=: read -r word _; do
            [[ $word != "$current"* ]] || COMPREPLY+=("$word")
        done
    } < <("$program" __complete "${words[@]}" "$current" 2>/dev/null)
    case $kind in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    esac
}

complete -F _samebits samebits
