// Keeps a run from destroying what is already on disk. Those that can fail print the cause.
#pragma once

#include "trainer/settings.h"

// Whether the run may write its trace, model and checkpoint. Changes nothing.
bool may_write_outputs(const train_settings *settings);

// Makes --out, and locks it against other runs until the program ends.
bool claim_out_folder(const train_settings *settings);

// Under --overwrite. The older checkpoint, from which it can be made again, is still there.
bool remove_overwritten_model(const train_settings *settings);

bool has_trace_to_continue(const train_settings *settings);
bool out_folder_has(const train_settings *settings, const char *name);
