"""Imports NumPy with signals blocked, so that the threads which it starts never take one.

`samebits run` waits for signals in its main thread, and needs to see who sent each.
"""

import importlib
import signal

AWAITED_SIGNALS = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}

_mask = signal.pthread_sigmask(signal.SIG_BLOCK, AWAITED_SIGNALS)
try:
    importlib.import_module("numpy")
finally:
    signal.pthread_sigmask(signal.SIG_SETMASK, _mask)
