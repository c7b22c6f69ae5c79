// The build runs the C preprocessor over this file, and installs the result for cffi to read.
// The system's headers contribute only their macros, since cffi knows the standard types.

typedef struct _cl_command_queue *cl_command_queue;
typedef struct _cl_device_id *cl_device_id;
typedef struct _cl_event *cl_event;
typedef struct _cl_mem *cl_mem;

#include <samebits/samebits.h>

// Macros do not survive the preprocessor, so those that Python needs become enumerators.
enum { MAX_RANK = SB_MAX_RANK, ALL_AXES = SB_ALL_AXES, IGNORE_NOTHING = SB_IGNORE_NOTHING };
