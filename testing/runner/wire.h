// Standard input and output as 64-bit integers and counted bytes. opwright.testing.runner is the
// other end.
#ifndef OPWRIGHT_RUNNER_WIRE_H_
#define OPWRIGHT_RUNNER_WIRE_H_

#include <stddef.h>
#include <stdint.h>

// Keeps the pipe to itself: what a kernel prints goes to standard error.
void wire_open(void);

// The end of the input ends the program.
int64_t read_integer(void);

// Followed by a zero byte. It lasts until end_reply.
void *read_bytes(int64_t *size);

void write_integer(int64_t value);
void write_bytes(const void *bytes, size_t size);
void write_text(const char *text);
void end_reply(void);

// Zeroed memory that lasts until end_reply.
void *request_memory(size_t size);

#endif
