#pragma once
#include <stddef.h>

/// One file of the dashboard.
struct latch_asset {
    const char *_Nonnull path;
    const unsigned char *_Nonnull bytes;
    size_t count;
};

size_t latch_asset_count(void);
struct latch_asset latch_asset_at(size_t index);
