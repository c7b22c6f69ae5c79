// Ends a SHA-256 under any version of Nettle. Version 4 dropped the length.
#pragma once

#include <nettle/sha2.h>
#include <nettle/version.h>

static inline void sb_finish_sha256(struct sha256_ctx *hash, uint8_t digest[SHA256_DIGEST_SIZE]) {
#if NETTLE_VERSION_MAJOR >= 4
    sha256_digest(hash, digest);
#else
    sha256_digest(hash, SHA256_DIGEST_SIZE, digest);
#endif
}
