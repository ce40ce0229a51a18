// Comes before the sources that have mutants behind a switch. The text marks a mutant whose code
// the compiler has kept.
#ifdef __cplusplus
extern "C"
#endif
    __attribute__((visibility("hidden"))) int ow_is_mutant(int number, const char *mark);

#define OW_MUTANT(number) ow_is_mutant(number, "ow_mutant " #number ";")
