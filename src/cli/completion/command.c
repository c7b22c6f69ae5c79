// samebits completion prints a script of this folder, which CMake embeds.
#include "cli/commands.h"
#include "completion_scripts.h"

int command_completion(int argc, char **argv) {
    const char *name = NULL;
    const command_line line = {
        .usage = "completion bash|zsh",
        .description =
            "Prints a script that makes the shell complete commands, options and file names.\n"
            "To load it, put this line into ~/.bashrc, or its like into ~/.zshrc after compinit:\n"
            "source <(samebits completion bash)",
        .example = "completion bash > ~/.local/share/bash-completion/completions/samebits",
        .operands = &name,
        .operand_count = 1};
    const int status = parse_command_line(&line, argc, argv);
    if (status != KEEP_GOING)
        return status;
    const char *const scripts[] = {bash_script, zsh_script};
    int shell = 0;
    if (!parse_choice(&shell, "the shell", name, "bash|zsh"))
        return EXIT_USAGE;
    fputs(scripts[shell], stdout);
    return 0;
}
