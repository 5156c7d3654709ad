// Finds the boxes that turn interleaved pixels into planes, or planes into pixels.
#pragma once

#include "channels.hpp"
#include "short_rows.hpp"

namespace {

#ifdef UF_VECTORS

// Mirrored or streamed planes are moved in pieces of this many bytes.
constexpr ptrdiff_t plane_piece = 512;

// A row of a plane must fill a register, with the pixel to spare that `split` may leave out.
constexpr bool suits_channels(uf_axis row, ptrdiff_t size) {
    return is_lane(size) && row.length * size > vector_bytes;
}

UF_NOINLINE bool split_planes(const uf_box *box, ptrdiff_t size) {
    const int inner = box->ndim - 2;
    const uf_axis row = box->axes[inner];
    const ptrdiff_t pixel = magnitude(row.src_step);
    if (row.dst_step != size || pixel > most_channels * size || !suits_channels(row, size) ||
        pixel % size)
        return false;
    int across = inner - 1;
    while (across >= 0 && !(magnitude(box->axes[across].src_step) == size &&
                            box->axes[across].length * size <= pixel))
        across--;
    if (across < 0) return false;
    uf_axis channels = box->axes[across];
    const ptrdiff_t flip = channels.src_step < 0 ? channels.length - 1 : 0;
    const ptrdiff_t spare = channels.length * size < pixel;  // channels that the view leaves out
    const auto split = channel_kernels(size, pixel / size)->split;
    const Permutation reverse(reversing_index(size, vector_bytes));
    Outlet<plane_piece> outlets[] = {box->is_cold, box->is_cold, box->is_cold, box->is_cold};
    alignas(64) char mirrors[most_channels][plane_piece];
    const bool mirrored = row.src_step < 0;
    const ptrdiff_t most = (mirrored ? plane_piece : outlets[0].room()) / size;
    for_other_axes(box, inner, across, across, [&](char *dst, const char *src) {
        by_pieces(row.length, most, vector_bytes / size, [&](ptrdiff_t start, ptrdiff_t n) {
            char *planes[most_channels] = {}, *places[most_channels] = {};
            for (ptrdiff_t c = 0; c < channels.length; c++) {
                places[c] =
                    outlets[c].open(dst + magnitude(flip - c) * channels.dst_step + start * size);
                planes[c] = mirrored ? mirrors[c] : places[c];
            }
            const ptrdiff_t lowest = mirrored ? 1 - start - n : start;
            const bool is_highest = mirrored ? start == 0 : start + n == row.length;
            for (ptrdiff_t i = 0; outlets[0].streams() && i < n * pixel; i += 64)
                prefetch(src + lowest * pixel + i, mirrored ? -4096 : 4096);
            split(src + lowest * pixel - flip * size, planes, n, is_highest ? n - spare : n);
            for (ptrdiff_t c = 0; c < channels.length; c++) {
                if (mirrored) reverse_row(reverse, places[c], mirrors[c] + n * size, n * size);
                outlets[c].close(n * size);
            }
        });
    });
    return true;
}

UF_NOINLINE bool merge_planes(const uf_box *box, ptrdiff_t size) {
    if (box->ndim < 3) return false;
    const uf_axis channels = box->axes[box->ndim - 2], row = box->axes[box->ndim - 3];
    if (channels.length > most_channels || channels.dst_step != size ||
        row.dst_step != channels.length * size || magnitude(row.src_step) != size ||
        !suits_channels(row, size))
        return false;
    const auto merge = channel_kernels(size, channels.length)->merge;
    const Permutation reverse(reversing_index(size, vector_bytes));
    Outlet<most_channels * plane_piece> outlet(box->is_cold);
    alignas(64) char mirrors[most_channels][plane_piece];
    const bool mirrored = row.src_step < 0;
    const ptrdiff_t most = mirrored || outlet.streams() ? plane_piece / size : row.length;
    for_each_row(box->dst, box->src, box->axes, box->ndim - 3, [&](char *dst, const char *src) {
        by_pieces(row.length, most, vector_bytes / size, [&](ptrdiff_t start, ptrdiff_t n) {
            char *planes[most_channels];
            for (ptrdiff_t c = 0; c < channels.length; c++) {
                const char *const from = src + c * channels.src_step + start * row.src_step;
                if (mirrored) reverse_row(reverse, mirrors[c], from + size, n * size);
                planes[c] = mirrored ? mirrors[c] : const_cast<char *>(from);
            }
            merge(planes, outlet.open(dst + start * row.dst_step), n);
            outlet.close(n * row.dst_step);
        });
    });
    return true;
}

#else

inline bool split_planes(const uf_box *, ptrdiff_t) { return false; }
inline bool merge_planes(const uf_box *, ptrdiff_t) { return false; }

#endif

}  // namespace
