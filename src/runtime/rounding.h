// Converts between float and double on the host, whatever the caller's rounding mode and
// flush-to-zero setting.
#pragma once

// Rounds to nearest even.
float sb_narrowed(double x);
double sb_widened(float x);
