"""The status line, as tmux shows it and as a pseudo-terminal receives it.

The shim's compiler waits for the file `go`, so work lasts exactly as long as a test needs.
"""

import fcntl
import os
import pty
import re
import shlex
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from pathlib import Path

import pytest

from samebits._run.traces.records import FINISHED, End, Header, Step, Writer

ROWS, COLUMNS, PATIENCE_SECONDS = 12, 60, 90
SHIM = Path(os.environ["SAMEBITS_BUILD"], "libdriver_shim.so")
SLOWLY = f"LD_PRELOAD={SHIM} SHIM_AWAIT_FILE=go"
VERIFY = f"{SLOWLY} {os.environ['SAMEBITS']} verify --quick --only abs"
PYTHON = shlex.quote(sys.executable)
SCROLL_ALL_ROWS = "\x1b[r"
COMPILING = "compiling kernel 1: probe"
# It makes two steps, draws a bar as tqdm does, and leaves the cursor in the middle of that line.
PROGRAM = r"""import os, time
from samebits._run.process.channel import Channel
def await_file(name):
    while not os.path.exists(name): time.sleep(0.01)
channel = Channel()
for _ in range(2): channel.ask({"step": {"start": "equal"}})
print("bar 10%", end="", flush=True)
await_file("print")
for line in range(30): print(f"\r{' ' * 7}\rline {line}\nbar 50%", end="", flush=True)
await_file("go")
print(" done")
for _ in range(3): channel.ask({"step": {"start": "equal"}})
"""


@pytest.fixture(autouse=True)
def as_a_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAMEBITS_PYTHON", sys.executable)
    monkeypatch.setenv("TERM", "xterm")
    for name in ("CI", "SAMEBITS_PROGRESS", "TMUX"):
        monkeypatch.delenv(name, raising=False)


class Terminal:
    """Is an interactive shell in tmux. Its prompt shows the last exit status."""

    def tmux(self, *arguments):
        command = ["tmux", "-f", os.devnull, "-S", "./socket", *map(str, arguments)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def type(self, line):
        self.tmux("send-keys", line, "Enter")

    def rows(self):
        return self.tmux("capture-pane", "-p").splitlines()

    def history(self):
        return self.tmux("capture-pane", "-p", "-J", "-S", "-")

    def wait_until(self, holds):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds():
            assert time.monotonic() < deadline, self.history()
            time.sleep(0.05)

    def wait_for_status_line(self, pattern):
        self.wait_until(lambda: re.fullmatch(rf"samebits \(\d+ s\): {pattern}", self.rows()[-1]))

    def wait_for_prompt(self, status):
        self.wait_until(lambda: self.history().rstrip().endswith(f"[{status}]"))

    def is_as_usual(self):
        last_scrolling_row = int(self.tmux("display", "-p", "#{scroll_region_lower}"))
        has_line = "samebits (" in self.history()
        return last_scrolling_row == len(self.rows()) - 1 and not has_line


@pytest.fixture
def terminal():
    terminal = Terminal()
    terminal.tmux("new", "-d", "-x", COLUMNS, "-y", ROWS, "PS1='[$?] ' HISTFILE= bash --norc")
    try:
        terminal.wait_for_prompt(0)
        yield terminal
    finally:
        Path("go").touch()
        terminal.tmux("kill-server")


def start_a_check(terminal):
    with Path("trace").open("wb") as file:
        writer = Writer(file, Header())
        for _ in range(5):
            writer.step(Step("equal"))
        writer.close(End(FINISHED))
    Path("program.py").write_text(PROGRAM)
    terminal.type(f"{os.environ['SAMEBITS']} run --expect trace program.py")
    terminal.wait_for_status_line("checking step 3 of 5")


def test_a_check_shows_its_step_below_the_programs_own_output(terminal):
    start_a_check(terminal)
    Path("print").touch()
    terminal.wait_until(lambda: terminal.rows()[-3:-1] == ["line 29", "bar 50%"])
    assert terminal.rows()[-1].endswith("checking step 3 of 5")
    Path("go").touch()
    terminal.wait_for_prompt(0)
    lines = [line.rstrip() for line in terminal.history().splitlines()]
    printed = lines[lines.index("line 0") :]
    assert printed[:31] == [*(f"line {number}" for number in range(30)), "bar 50% done"]
    assert printed[31].startswith("samebits: equal in steps 1 to 5") and terminal.is_as_usual()


def test_the_line_follows_a_resized_window_and_fits_it(terminal):
    start_a_check(terminal)
    terminal.tmux("resize-window", "-x", 24, "-y", ROWS + 5)
    terminal.wait_for_status_line("che[a-z]*")
    assert terminal.history().count("samebits (") == 1 and "bar 10%" in terminal.history()
    terminal.tmux("send-keys", "C-c")
    terminal.wait_for_prompt(130)
    assert terminal.is_as_usual()


def test_the_line_leaves_with_a_stopped_job_and_returns_with_it(terminal):
    terminal.type(VERIFY)
    terminal.wait_for_status_line(COMPILING)
    terminal.tmux("send-keys", "C-z")
    terminal.wait_until(terminal.is_as_usual)
    terminal.type("fg")
    terminal.wait_for_status_line(COMPILING)
    terminal.tmux("send-keys", "C-c")
    terminal.wait_for_prompt(130)
    assert terminal.is_as_usual()


def test_verify_shows_its_cases(terminal):
    # The run goes on for minutes if no kernel comes from a cache.
    terminal.type(f"SAMEBITS_CACHE=off POCL_KERNEL_CACHE=0 {os.environ['SAMEBITS']} verify")
    terminal.wait_for_status_line(r"pass 1 of 2, case \d+ of \d+: .*")
    terminal.tmux("send-keys", "C-c")
    terminal.wait_for_prompt(130)
    assert terminal.is_as_usual()


def test_a_python_program_shows_compiling_and_even_sigkill_restores_the_terminal(terminal):
    Path("user.py").write_text(
        "import os, samebits\nprint(os.getpid(), file=open('pid', 'w'), flush=True)\n"
        "samebits.device_info()"
    )
    terminal.type(f"{SLOWLY} {PYTHON} user.py")
    terminal.wait_for_status_line(COMPILING)
    os.killpg(int(Path("pid").read_text()), 9)
    terminal.wait_until(terminal.is_as_usual)


def received_by_a_terminal(script, go_after=""):
    """Returns all that a shell script writes to its terminal. The compiler goes on once that has
    a match for `go_after`. Without that pattern, the script itself must make the file."""
    child, terminal = pty.fork()
    if child == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        os.execvp(
            "timeout", ["timeout", "--foreground", str(PATIENCE_SECONDS), "bash", "-c", script]
        )
    received = b""
    with suppress(OSError):  # The last process has closed the terminal.
        while data := os.read(terminal, 4096):
            received += data
            if go_after and re.search(go_after.encode(), received):
                Path("go").touch()
    os.close(terminal)
    os.waitpid(child, 0)
    return received.decode()


def test_the_line_is_gone_before_the_verdict():
    received = received_by_a_terminal(VERIFY, go_after="compiling kernel 1")
    before, after = received.split("family")
    assert "compiling kernel 1" in before and "\x1b" not in after and "equal: " in after
    assert before.rindex(SCROLL_ALL_ROWS) > before.rindex("compiling kernel")


def test_processes_side_by_side_share_one_line():
    received = received_by_a_terminal(
        f"{VERIFY} & {VERIFY} & {VERIFY}; wait", go_after=r"\((?!1 )\d+ s"
    )
    assert received.count("(1 s)") <= 1 and received.count("equal: ") == 3


def test_nothing_is_drawn_for_a_pipe_a_file_a_log_or_a_background_job():
    commands = [
        f"({VERIFY} 2>&1 | cat)",
        f"({VERIFY} 2>log; cat log)",
        *(f"{variable} {VERIFY}" for variable in ("TERM=dumb", "CI=true", "SAMEBITS_PROGRESS=off")),
        f"TERM=xterm-color PAGER=cat {VERIFY}",  # A notebook's shell command has these.
    ]
    background = f"set -m; {VERIFY} & set +m"
    script = f"{background}; {' & '.join(commands)} & sleep 3; touch go; wait"
    received = received_by_a_terminal(script)
    assert received.count("equal: ") == len(commands) + 1 and "\x1b" not in received


def test_quick_work_is_not_shown():
    start = "from samebits._progress import *; start(); assert is_on()"
    work = "report(Topic.TASK, 'quick'); report(Topic.TASK, ''); print('end')"
    assert received_by_a_terminal(f'{PYTHON} -c "{start}; {work}"') == "end\r\n"


def test_a_c_program_that_links_the_library_is_not_written_to():
    prefix = Path(os.environ["SAMEBITS_PREFIX"])
    (library,) = prefix.glob("lib*/**/libsamebits.so")
    opening = "c.CDLL(sys.argv[1]).sb_context_open(c.byref(c.c_void_p()), None, None)"
    program = f'{SLOWLY} {PYTHON} -c "import ctypes as c, sys; print({opening})" {library}'
    assert received_by_a_terminal(f"{program} & sleep 2; touch go; wait") == "0\r\n"
