#include "cli/commands.h"

int main(int argc, char** argv) { return stickler::cli::dispatch({argv + 1, argv + argc}); }
