// Computes a SHA-256 as hexadecimal text.
#pragma once

#include "conformance/sha256.h"

#include <stdio.h>

typedef struct sha256_text {
    char hex[2 * SHA256_DIGEST_SIZE + 1];
} sha256_text;

static inline sha256_text sha256_of(const void *bytes, size_t size) {
    struct sha256_ctx hash;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_init(&hash);
    sha256_update(&hash, size, bytes);
    sb_finish_sha256(&hash, digest);
    sha256_text text;
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(text.hex + 2 * i, 3, "%02x", digest[i]);
    return text;
}
