"""Does the work of `samebits run` within a process that is already running, such as a kernel."""
