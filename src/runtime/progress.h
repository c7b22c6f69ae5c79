// Reports long work to the process that draws the terminal's status line, src/common/status_line.c.
//
// The library itself never writes to a terminal. The command and the Python package start that
// process, and put the name of its socket into SAMEBITS_PROGRESS. Without it, a report does
// nothing.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

// The variable is "off", or the name of a socket, which has this prefix. Other values mean nothing.
#define SB_PROGRESS_VARIABLE "SAMEBITS_PROGRESS"
#define SB_PROGRESS_PREFIX "samebits-"

// The status line shows one text for each topic. The Python package has these numbers too.
typedef enum sb_topic { SB_TOPIC_TASK, SB_TOPIC_COMPILER, SB_TOPIC_COUNT } sb_topic;

// A report is one datagram: a byte with the topic, and then the text without a terminator.
enum { SB_MAX_PROGRESS_TEXT = 120 };

// Reports that this work goes on from now, or with an empty text that it has ended. It never waits.
void sb_report_progress(sb_topic topic, const char *text);

// Returns the name of the socket that takes this process's reports, or NULL.
const char *sb_progress_socket(void);
// Fills in the address of the abstract socket with this name, and returns the address's length.
socklen_t sb_progress_address(struct sockaddr_un *address, const char *name);
