#compdef samebits
# Completes the samebits command in zsh. The command itself says what can come next.

_samebits() {
    local -a lines candidates
    lines=("${(@f)$($~words[1] __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
    candidates=("${(@)lines[2,-1]}")
    compset -P 1 '--*='
    case $lines[1] in
    files) _files ;;
    folders) _files -/ ;;
    words) _describe samebits candidates ;;
    *) return 1 ;;
    esac
}

# This file is either loaded from $fpath as the function's body, or sourced.
if [[ $funcstack[1] == _samebits ]]; then
    _samebits "$@"
else
    compdef _samebits samebits
fi
