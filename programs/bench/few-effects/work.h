// Integer work for the programs here, which differ in how their few effects lie beside it.
#pragma once

enum { kRounds = 10, kSteps = 6000000, kEntries = 256 };

#define STEP(table, x, index) ((x) = (x) * 1664525u + (table)[(x) >> 24] + 1u, (table)[(index) % kEntries] ^= (x))
