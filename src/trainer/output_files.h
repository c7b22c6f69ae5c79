// Guards the files that a run writes, so that it destroys nothing that is already on disk.
#pragma once

#include "trainer/settings.h"

// Returns whether the run may write its trace, model and checkpoint, and changes nothing.
bool may_write_outputs(const train_settings *settings);
// Makes the folder of --out, and locks it against other runs until the program ends.
bool claim_out_folder(const train_settings *settings);
// Removes the old model under --overwrite. Its checkpoint, which can give it again, is still there.
bool remove_overwritten_model(const train_settings *settings);

bool has_trace_to_continue(const train_settings *settings);
bool out_folder_has(const train_settings *settings, const char *name);
