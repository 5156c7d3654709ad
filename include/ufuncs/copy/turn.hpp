// Transposes a matrix of cells in registers. A cell is an item, or a pixel with its channels
// reversed, of one segment at most.
#pragma once

#include "box.h"
#include "../simd/target.hpp"

#ifdef UF_VECTORS

namespace {

// Its lines are `line_step` apart in src. Cell i of each line goes to row i of dst.
struct Matrix {
    char *dst;
    const char *src;
    ptrdiff_t lines, line_step, rows, row_step;
};

// Segments of several lines are loaded into each register. Their cells are widened to lanes,
// turned within the segments, and packed again.
class Turn {
    ptrdiff_t cell_, pitch_, low_, span_, lane_;  // a cell covers `span_` bytes of src, from `low_`
    V8 widen_;
    Permutation pack_;
    bool is_lane_;  // a cell needs no widening

    // Each round of zips moves one bit of a lane's place into the number of its register.
    template <class U, int n> static UF_INLINE void turn_segments(V8 (&rows)[n]) {
        UF_UNROLL_ALL
        for (int round = 1; round < n; round *= 2) {
            Vec<U> zipped[n];
            UF_UNROLL_ALL
            for (int r = 0; r < n / 2; r++) {
                zipped[2 * r] = as<U>(rows[r]), zipped[2 * r + 1] = as<U>(rows[r + n / 2]);
                zip_segments(zipped[2 * r], zipped[2 * r + 1]);
            }
            UF_UNROLL_ALL
            for (int r = 0; r < n; r++) rows[r] = as<u8>(zipped[r]);
        }
    }

    template <int lane, bool plain> UF_NOINLINE void run(const Matrix m) const {
        constexpr int n = segment / lane, lanes = vector_bytes / lane, per_register = lanes / n;
        constexpr ptrdiff_t rows_ahead = 16, bytes_ahead = 128;
        const ptrdiff_t cell = plain ? lane : cell_, pitch = plain ? lane : pitch_;
        const ptrdiff_t last_segment = plain ? (m.rows - n) * lane : line_bytes(m.rows) - segment;
        const ptrdiff_t last_line = m.lines < lanes ? 0 : m.lines - lanes;
        const Permutation pack = pack_;
        // The last rows and lines overlap those before them.
        for (ptrdiff_t next_row = 0; next_row < m.rows; next_row += n) {
            const ptrdiff_t row = smaller(next_row, m.rows - n);
            const ptrdiff_t start = smaller(row * pitch, last_segment);
            const V8 widen = widen_ + V8::splat(u8(row * pitch - start));
            // Hardware follows fewer streams than there are lines. They take turns to be fetched.
            const ptrdiff_t fetched = next_row / n % 4 * lanes / 4;
            for (ptrdiff_t next_line = 0; next_line < m.lines; next_line += lanes) {
                const ptrdiff_t line = smaller(next_line, last_line);
                const char *const from = m.src + line * m.line_step + start;
                char *const to = m.dst + row * m.row_step + line * cell;
                const ptrdiff_t room = (m.lines - line) * cell;
                V8 rows[n];
                UF_UNROLL_ALL
                for (int r = 0; r < n; r++) {
                    rows[r] = load_segments(from + r * m.line_step, n * m.line_step);
                    if constexpr (!plain) rows[r] = shuffle_segments(rows[r], widen);
                    if (r * 4 < n * per_register)
                        prefetch(from, (fetched + r) * m.line_step + bytes_ahead);
                }
                if constexpr (n > 1) turn_segments<typename UnsignedOfSize<lane>::Type>(rows);
                UF_UNROLL_ALL
                for (int r = 0; r < n; r++) {
                    prefetch(to + r * m.row_step, rows_ahead * m.row_step + vector_bytes - 1);
                    // Spare bytes may fall on cells that are written later, but not past them.
                    if constexpr (plain) rows[r].store(to + r * m.row_step);
                    else if (room >= vector_bytes) pack(rows[r]).store(to + r * m.row_step);
                    else store_first(pack(rows[r]), to + r * m.row_step, room);
                }
            }
        }
    }

public:
    // Cells are `pitch` apart in a line. Returns whether there is a kernel for them.
    bool prepare(uf_axis channels, ptrdiff_t size, ptrdiff_t pitch) {
        cell_ = channels.length * size, pitch_ = pitch;
        low_ = smaller<ptrdiff_t>(0, (channels.length - 1) * channels.src_step);
        span_ = (channels.length - 1) * magnitude(channels.src_step) + size;
        if (cell_ > span_ || span_ > pitch || pitch > segment) return false;
        for (lane_ = 1; lane_ < pitch;) lane_ *= 2;
        is_lane_ = size == lane_;
        char widen[vector_bytes] = {}, pack[vector_bytes] = {};
        for (ptrdiff_t place = 0, packed = 0; place < vector_bytes; place += lane_) {
            ptrdiff_t byte = place, from = (place % segment) / lane_ * pitch - low_;
            for (ptrdiff_t c = 0; c < channels.length; c++, from += channels.src_step)
                for (ptrdiff_t b = 0; b < size; b++, byte++)
                    widen[byte] = char(from + b), pack[packed++] = char(byte);
        }
        widen_ = V8::load(widen), pack_ = Permutation(V8::load(pack));
        return true;
    }

    // A matrix's `src` is this far from its first cell's address.
    ptrdiff_t low() const { return low_; }
    ptrdiff_t line_bytes(ptrdiff_t rows) const { return (rows - 1) * pitch_ + span_; }

    // A matrix needs this many rows. This many lines are read, even if it has fewer.
    ptrdiff_t fewest_rows() const { return (segment - span_ + pitch_ - 1) / pitch_ + 1; }
    ptrdiff_t fewest_lines() const { return vector_bytes / lane_; }

    template <int lane = 1> void operator()(const Matrix &m) const {
        if constexpr (lane < segment) {
            if (lane_ > lane) return operator()<2 * lane>(m);
        }
        if (is_lane_ && m.lines >= vector_bytes / lane) run<lane, true>(m);
        else run<lane, false>(m);
    }
};

}  // namespace

#endif
