// Saving a run, and taking it up again. Functions that return false have printed the cause.
#pragma once

#include "trainer/trainer.h"

// Both use the checkpoint in --out.
bool write_checkpoint(const trainer *t);
// Refuses a checkpoint of other data or settings. The trainer must be new.
bool restore_checkpoint(trainer *t);
