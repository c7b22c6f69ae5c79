// Shows reports of progress in the last row of the terminal, from a process of its own.
#pragma once

// Becomes that process, and returns an exit status. Standard error must be the terminal, and
// standard input a stream socket to the process that asks for a status line, its owner.
//
// The owner first gets the name for SAMEBITS_PROGRESS in one piece, or nothing if the terminal is
// unfit. The call then returns, and a child goes on until the owner closes the socket. Each byte
// that the owner sends removes the status line, and comes back once that is done.
int serve_status_line(void);
