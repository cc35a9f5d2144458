/* `graphrun --complete WORD...`, which the shells' completion scripts in packaging/ call. */
#pragma once

/* `words` are those after the command's name, up to the one being typed, which may be empty. Prints
 * a line for each way to finish that one: the whole word and, after a tab, any help. Returns
 * whether a file's name may stand there too, which the exit status 0 tells the shell. */
bool completion_print(int count, char **words);
