#include "stored.h"

#include <inttypes.h>
#include <string.h>

#include "opwright/task.h"

// zlib's, eight bytes at a time. The count is a multiple of 8.
static uint32_t crc32_of(const char *bytes, size_t count) {
  uint32_t after[8][256];  // a byte's remainder, after so many more bytes of zero
  for (int byte = 0; byte < 256; byte++) {
    uint32_t remainder = byte;
    for (int bit = 0; bit < 64; bit++) {
      remainder = remainder >> 1 ^ (remainder & 1 ? 0xedb88320 : 0);
      after[bit / 8][byte] = remainder;
    }
  }
  uint32_t crc = UINT32_MAX;
  for (size_t at = 0; at < count; at += 8) {
    uint64_t word;
    memcpy(&word, bytes + at, 8);
    word ^= crc, crc = 0;
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) crc ^= after[7 - k][word >> 8 * k & 255];
  }
  return ~crc;
}

ow_status ow_check_stored(const ow_stored *expected, const void *file, size_t bytes) {
  const char *kind = expected->kind;
  ow_stored_header header;
  const size_t whole = sizeof header + expected->payload_bytes;
  if (bytes >= sizeof header) {
    memcpy(&header, file, sizeof header);
    if (memcmp(header.magic, expected->magic, sizeof header.magic)) {
      return ow_fail(OW_FILE_ERROR, "this is no %s file: it does not start with %s", kind,
                     expected->magic);
    }
    if (header.version != OW_STORED_VERSION) {
      return ow_fail(OW_FILE_ERROR, "the %s file has version %" PRIu32 "; supported: %d", kind,
                     header.version, OW_STORED_VERSION);
    }
    if (memcmp(header.fingerprint, expected->fingerprint, sizeof header.fingerprint)) {
      return ow_fail(OW_FILE_ERROR,
                     "the %s file belongs to another model; use the one that was exported with "
                     "this code",
                     kind);
    }
  }
  if (bytes != whole) {
    return ow_fail(OW_FILE_ERROR, "the %s file is %s: it has %zu bytes, and should have %zu", kind,
                   bytes < whole ? "truncated" : "too long", bytes, whole);
  }
  if (header.payload_bytes != expected->payload_bytes ||
      header.checksum != crc32_of((const char *)file + sizeof header, header.payload_bytes)) {
    return ow_fail(OW_FILE_ERROR, "the %s file is damaged: its checksum is wrong", kind);
  }
  return OW_OK;
}
