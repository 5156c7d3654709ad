// Moves rows between interleaved pixels of 2 to 4 channels and one plane for each channel.
#pragma once

#include "tile.hpp"

namespace {

constexpr int most_channels = 4;

// For the pixels that registers leave.
template <ptrdiff_t size> UF_NOINLINE void copy_channel(char *to, const char *from, uf_axis row) {
#ifdef UF_VECTORS
    // They are few, so a vectorised copy for each number of channels would be wasted.
    UF_HIDE_VALUE(row.dst_step);
    UF_HIDE_VALUE(row.src_step);
#endif
    copy_items<size>(to, from, row);
}

template <class U, int k> struct Channels {
    static constexpr ptrdiff_t size = sizeof(U), lanes = sizeof(Lanes<U>) / size;

    // Calls `function` for each register's worth of `n` pixels; the last overlaps the one before.
    // Returns how many pixels that covers: all, or none.
    template <class F> static UF_INLINE ptrdiff_t by_registers(ptrdiff_t n, F function) {
        if (n < lanes) return 0;
        for (ptrdiff_t i = 0; i < n - lanes; i += lanes) function(i * size);
        function((n - lanes) * size);
        return n;
    }

    // A null plane is left out. The channels after the last one wanted may lie outside the array
    // in the last pixel, so then `whole` is n - 1.
    static void split(const char *from, char *const *planes, ptrdiff_t n,
                      [[maybe_unused]] ptrdiff_t whole) {
        ptrdiff_t done = 0;
#ifdef UF_VECTORS
        char *to[k];
        for (int c = 0; c < k; c++) to[c] = planes[c];
        done = by_registers(whole, [&](ptrdiff_t at) UF_INLINE_LAMBDA {
            Vec<U> channels[k];
            split_channels(from + k * at, channels);
            for (int c = 0; c < k; c++)
                if (to[c]) channels[c].store(to[c] + at);
        });
#endif
        for (int c = 0; c < k && done < n; c++) {
            if (planes[c])
                copy_channel<size>(planes[c] + done * size, from + (done * k + c) * size,
                                   {n - done, size, k * size});
        }
    }

    static void merge(char *const *planes, char *to, ptrdiff_t n) {
#ifdef UF_VECTORS
        const char *from[k];
        for (int c = 0; c < k; c++) from[c] = planes[c];
        if (by_registers(n, [&](ptrdiff_t at) UF_INLINE_LAMBDA {
                Vec<U> channels[k];
                for (int c = 0; c < k; c++) channels[c] = Vec<U>::load(from[c] + at);
                merge_channels(channels, to + k * at);
            }))
            return;
#endif
        for (int c = 0; c < k; c++)
            copy_channel<size>(to + c * size, planes[c], {n, k * size, size});
    }

    // Every channel is the one plane.
    static void repeat(const char *from, char *to, ptrdiff_t n) {
#ifdef UF_VECTORS
        if (by_registers(n, [&](ptrdiff_t at) UF_INLINE_LAMBDA {
                repeat_channels<k, U>(from + at, to + k * at);
            }))
            return;
#endif
        for (int c = 0; c < k; c++) copy_channel<size>(to + c * size, from, {n, k * size, size});
    }
};

struct ChannelKernels {
    void (*split)(const char *, char *const *, ptrdiff_t, ptrdiff_t);
    void (*merge)(char *const *, char *, ptrdiff_t);
    void (*repeat)(const char *, char *, ptrdiff_t);
};

template <class U, int k> constexpr ChannelKernels kernels_of = {
    Channels<U, k>::split, Channels<U, k>::merge, Channels<U, k>::repeat};

inline const ChannelKernels *channel_kernels(ptrdiff_t size, ptrdiff_t k) {
    const ChannelKernels *found = nullptr;
    with_size(size, [&](auto *type) {
        using U = std::remove_pointer_t<decltype(type)>;
        found = k == 2 ? &kernels_of<U, 2> : k == 3 ? &kernels_of<U, 3> : &kernels_of<U, 4>;
    });
    return found;
}

}  // namespace
