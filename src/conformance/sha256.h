// Computes a SHA-256 as hexadecimal text, for the cases and for the command.
#pragma once

#include <nettle/sha2.h>
#include <nettle/version.h>
#include <stdio.h>

typedef struct sha256_text {
    char hex[2 * SHA256_DIGEST_SIZE + 1];
} sha256_text;

static inline sha256_text finish_sha256(struct sha256_ctx *hash) {
    uint8_t digest[SHA256_DIGEST_SIZE];
    // Version 4 of Nettle dropped the length.
#if NETTLE_VERSION_MAJOR >= 4
    sha256_digest(hash, digest);
#else
    sha256_digest(hash, SHA256_DIGEST_SIZE, digest);
#endif
    sha256_text text;
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(text.hex + 2 * i, 3, "%02x", digest[i]);
    return text;
}

static inline sha256_text sha256_of(const void *bytes, size_t size) {
    struct sha256_ctx hash;
    sha256_init(&hash);
    sha256_update(&hash, size, bytes);
    return finish_sha256(&hash);
}
