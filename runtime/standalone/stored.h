// The files of an exported model. opwright/export/stored.py writes them.
#ifndef OPWRIGHT_STANDALONE_STORED_H_
#define OPWRIGHT_STANDALONE_STORED_H_

#include "opwright/api.h"

// Well clear of ow_status and of the errors of generated code, which continue it.
#define OW_FILE_ERROR ((ow_status)64)

enum { OW_STORED_VERSION = 1 };

// The payload follows.
typedef struct {
  char magic[8];
  uint32_t version;
  uint32_t checksum;  // CRC-32 of the payload
  uint64_t payload_bytes;
  uint8_t fingerprint[40];
} ow_stored_header;

// What a program expects of a file.
typedef struct {
  const char *kind;  // for messages
  const char *magic;
  uint64_t payload_bytes;
  uint8_t fingerprint[40];
} ow_stored;

// Refuses a file that is not whole, sound and the expected one.
ow_status ow_check_stored(const ow_stored *expected, const void *file, size_t bytes);

#endif
