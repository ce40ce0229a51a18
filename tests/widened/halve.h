#define HALVE(x) ((x) / 2)
