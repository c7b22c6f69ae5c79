#pragma once

#include "runtime/kernels/launch.h"

void sb_check_windows(sb_call *call, const sb_windows *windows);
