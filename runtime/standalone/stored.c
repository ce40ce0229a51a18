#include "stored.h"

#include <inttypes.h>
#include <string.h>

#include "opwright/task.h"

// Remainders modulo zlib's polynomial have x^0 in their highest bit.
static uint32_t times_x(uint32_t a) { return a >> 1 ^ (a & 1 ? 0xedb88320 : 0); }

static uint32_t times(uint32_t a, uint32_t b) {
  uint32_t product = 0;
  for (; a; a <<= 1, b = times_x(b)) product ^= a >> 31 ? b : 0;
  return product;
}

// A remainder, after so many more bytes of zero.
static uint32_t after_zeros(uint32_t remainder, size_t count) {
  for (uint32_t power = 1u << (31 - 8); count; count >>= 1, power = times(power, power)) {
    if (count & 1) remainder = times(remainder, power);
  }
  return remainder;
}

// zlib's, eight bytes at a time. Each step waits for the one before it, so several parts of the
// file advance together. The count is a multiple of 64.
static uint32_t crc32_of(const char *bytes, size_t count) {
  enum { PARTS = 4 };
  uint32_t after[8][256];  // a byte's remainder, after so many more bytes of zero
  for (int byte = 0; byte < 256; byte++) {
    uint32_t remainder = byte;
    for (int bit = 0; bit < 64; bit++) after[bit / 8][byte] = remainder = times_x(remainder);
  }
  const size_t length = count / PARTS;
  uint32_t parts[PARTS] = {UINT32_MAX}, crc = 0;
  for (size_t at = 0; at < length; at += 8) {
#pragma GCC unroll 4
    for (int p = 0; p < PARTS; p++) {
      uint64_t word;
      memcpy(&word, bytes + p * length + at, 8);
      word ^= parts[p], parts[p] = 0;
#pragma GCC unroll 8
      for (int k = 0; k < 8; k++) parts[p] ^= after[7 - k][word >> 8 * k & 255];
    }
  }
  for (int p = 0; p < PARTS; p++) crc = after_zeros(crc, length) ^ parts[p];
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
