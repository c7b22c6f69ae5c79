"""Presses Tab in real shells, with the scripts that CMake installs and that the command prints."""

import os
import pty
import re
import select
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from processes import ROOT

PREFIX = Path(os.environ["SAMEBITS_PREFIX"])
UNPACKED = Path(os.environ.get("SAMEBITS_DEPS", ROOT / ".deps")).absolute() / "root"

# What is typed, and the line after one Tab.
COMPLETIONS = {
    "ver": "verify ",
    "--ver": "--version ",
    "help pre": "help predict ",
    "completion z": "completion zsh ",
    "verify --qu": "verify --quick ",
    "verify --only add_matm": "verify --only add_matmul ",
    "tune --device g": "tune --device gpu ",
    "train --model l": "train --model lstm ",
    "train --model=c": "train --model=cnn ",
    "train --valid-f": "train --valid-fraction ",
    "train --epochs g": "train --epochs g",
    "train --resume gp": "train --resume gpu.trace ",
    "train --out m": "train --out models/",
    "predict m": "predict models/",
    "predict models/ my": r"predict models/ my\ script.py ",
    "diff gpu.trace gp": "diff gpu.trace gpu.trace ",
    "diff --ht": "diff --html ",
    "show --steps 3 gp": "show --steps 3 gpu.trace ",
    "doctor --device c": "doctor --device cpu ",
    "run --exp": "run --expect ",
    "run --expect gp": "run --expect gpu.trace ",
    "run --expect=gp": "run --expect=gpu.trace ",
    "run --trace-level te": "run --trace-level tensors ",
    "run --steps 3 --sto": "run --steps 3 --stock ",
    "run --stock my": r"run --stock my\ script.py ",
    # The words after a script or a module are that program's own.
    "run train.py --exp": "run train.py --exp",
    "run train.py --steps gp": "run train.py --steps gpu.trace ",
    "run -m pytest --exp": "run -m pytest --exp",
    "run -- --exp": "run -- --exp",
}

# In both shells, Ctrl-T prints the line that is being edited, and clears it.
BASH_START = r"""
report() { printf '<%s>\n' "<$READLINE_LINE>"; READLINE_LINE=; }
bind -x '"\C-t": report'
"""
ZSH_START = r"""
report() { printf '<%s>\n' "<$BUFFER>"; BUFFER=; }
zle -N report
bindkey -e
bindkey '^T' report
autoload -U compinit
compinit -u -D
"""


def start_bash(folder, loading):
    (folder / "start").write_text(BASH_START + loading)
    return ["bash", "--noprofile", "--rcfile", folder / "start", "-i"]


def start_zsh(folder, loading, functions=""):
    # Without root, Debian's zsh is unpacked elsewhere than where it looks for its own files.
    root = UNPACKED if (UNPACKED / "usr/share/zsh/functions").exists() else Path("/")
    (folder / ".zshrc").write_text(
        f"module_path=({root}/usr/lib/*/zsh/*)\n"
        f"fpath=({functions} {root}/usr/share/zsh/functions/**/*(/))\n{ZSH_START}{loading}"
    )
    programs = [path for path in (root / "usr/bin/zsh", root / "bin/zsh") if path.exists()]
    assert programs, "install zsh"
    return [programs[0], "--no-globalrcs", "-i"]


SHELLS = {
    "bash, installed": lambda folder: start_bash(
        folder, f"source {PREFIX}/share/bash-completion/completions/samebits"
    ),
    "bash, printed": lambda folder: start_bash(folder, "source <(samebits completion bash)"),
    "zsh, installed": lambda folder: start_zsh(folder, "", f"{PREFIX}/share/zsh/site-functions"),
    "zsh, printed": lambda folder: start_zsh(folder, "source <(samebits completion zsh)"),
}


@contextmanager
def terminal_with(command, home):
    """Yields a function that types keys, and returns the line that they leave."""
    variables = os.environ | {
        "HOME": str(home),
        "ZDOTDIR": str(home),
        "INPUTRC": os.devnull,
        "TERM": "xterm",
        "PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
        "SAMEBITS_PYTHON": sys.executable,
    }
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    shell = subprocess.Popen(["setsid", "--ctty", *command], env=variables, **streams)

    def line_after(keys):
        os.write(ours, keys.encode() + b"\x14")
        screen = b""
        while not (found := re.search(rb"<<(.*)>>", screen)):
            assert select.select([ours], [], [], 120)[0], screen
            screen += os.read(ours, 4096)
        return found[1].decode()

    try:
        yield line_after
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes_commands_options_choices_and_files(name, tmp_path, monkeypatch):
    (tmp_path / "work" / "models").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    for file in ("gpu.trace", "my script.py"):
        Path(file).touch()
    # Both ways of loading give one script, so the second needs no more than a sample.
    typed = list(COMPLETIONS)[:: 1 if "installed" in name else 8]
    with terminal_with(SHELLS[name](tmp_path), tmp_path) as line_after:
        found = {text: line_after(f"samebits {text}\t") for text in typed}
    assert found == {text: f"samebits {COMPLETIONS[text]}" for text in typed}
