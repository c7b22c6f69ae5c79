// Keeps a run from destroying what is already on disk. Both print the cause if they return false.
#ifndef SB_CLI_OUT_FOLDER_H
#define SB_CLI_OUT_FOLDER_H

#include "cli/train/settings.h"

// Whether the run may write its trace, model and checkpoint. Changes nothing.
bool may_write_outputs(const train_settings *settings);

// Makes --out, and locks it against other runs until the program ends.
bool claim_out_folder(const train_settings *settings);

bool out_folder_has(const train_settings *settings, const char *name);

#endif
