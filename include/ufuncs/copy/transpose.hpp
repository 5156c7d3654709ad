// Copies a box whose views run along different axes, in patches that use whole cache lines of both.
#pragma once

#include "rows.hpp"
#include "turn.hpp"

namespace {

#ifdef UF_VECTORS

// Few enough lines at a time that the cache holds the place of each.
inline void turn_directly(const Turn &turn, const Matrix &m, ptrdiff_t cell) {
    by_pieces(m.lines, 64, turn.fewest_lines(), [&](ptrdiff_t line, ptrdiff_t lines) {
        turn({m.dst + line * cell, m.src + line * m.line_step, lines, m.line_step, m.rows,
              m.row_step});
    });
}

// Lines a power of two apart evict each other from the cache, so they are first copied into
// `scratch`, at a step that is not one. `layers` are further matrices whose rows continue this
// one's in dst. Several are taken together, so that a volume is read and written in long runs.
inline void turn_through(char *scratch, const Turn &turn, const Matrix &m, uf_axis layers,
                         ptrdiff_t cell, ptrdiff_t pitch) {
    constexpr ptrdiff_t longest_line = 1024, cache_line = 64;
    const ptrdiff_t most_rows = smaller(m.rows, longest_line / pitch / segment * segment);
    const ptrdiff_t step =
        ((turn.line_bytes(most_rows) + cache_line - 1) & -cache_line) | cache_line;
    const ptrdiff_t room = (UF_SCRATCH_BYTES - cache_line) / step / vector_bytes * vector_bytes;
    scratch += (0 - std::uintptr_t(scratch)) % cache_line;
    const auto run = [&](ptrdiff_t layer, ptrdiff_t depth, ptrdiff_t line, ptrdiff_t lines) {
        by_pieces(m.rows, most_rows, turn.fewest_rows(), [&](ptrdiff_t row, ptrdiff_t rows) {
            const char *from = m.src + layer * layers.src_step + line * m.line_step + row * pitch;
            for (ptrdiff_t i = 0; i < lines; i++, from += m.line_step)
                for (ptrdiff_t j = 0; j < depth; j++)
                    copy_line(scratch + (j * lines + i) * step, from + j * layers.src_step,
                              turn.line_bytes(rows), 2 * m.line_step);
            turn({m.dst + layer * layers.dst_step + line * cell + row * m.row_step, scratch,
                  depth * lines, step, rows, m.row_step});
        });
    };
    if (m.lines <= room) {
        by_pieces(layers.length, room / m.lines, 1,
                  [&](ptrdiff_t layer, ptrdiff_t depth) { run(layer, depth, 0, m.lines); });
    } else {
        for (ptrdiff_t layer = 0; layer < layers.length; layer++)
            by_pieces(m.lines, room, 1,
                      [&](ptrdiff_t line, ptrdiff_t lines) { run(layer, 1, line, lines); });
    }
}

// `along` is the axis of a row of dst, and `across` that of a line of src.
inline bool transpose_by_registers(const uf_box *box, int along, int across, ptrdiff_t size) {
    const uf_axis channels = along == box->ndim - 2 ? uf_axis{1, size, size} : box->axes[along + 1];
    const uf_axis lines = box->axes[along], rows = box->axes[across];
    const ptrdiff_t cell = channels.length * size, pitch = magnitude(rows.src_step);
    Turn turn;
    if (channels.dst_step != size || lines.dst_step != cell ||
        !turn.prepare(channels, size, pitch) || rows.length < turn.fewest_rows())
        return false;
    const bool too_few = lines.length < turn.fewest_lines();
    const bool staged = box->scratch && (too_few || lines.src_step % 1024 == 0);
    const bool layered = staged && box->axes[along - 1].dst_step == lines.length * cell;
    const int layer_axis = layered ? along - 1 : across;
    const uf_axis layers = layer_axis == across ? uf_axis{1, 0, 0} : box->axes[layer_axis];
    if (too_few && (!staged || layers.length * lines.length * cell < segment / 2)) return false;
    // Lines are always read forwards, so a mirrored one fills dst from its last row.
    const ptrdiff_t first = rows.src_step < 0 ? rows.length - 1 : 0;
    for_other_axes(box, along, across, layer_axis, [&](char *dst, const char *src) {
        const Matrix m = {dst + first * rows.dst_step,
                          src + first * rows.src_step + turn.low(),
                          lines.length,
                          lines.src_step,
                          rows.length,
                          first ? -rows.dst_step : rows.dst_step};
        if (staged) turn_through(box->scratch, turn, m, layers, cell, pitch);
        else turn_directly(turn, m, cell);
    });
    return true;
}

#else

inline bool transpose_by_registers(const uf_box *, int, int, ptrdiff_t) { return false; }

#endif

// For any other box. It is halved until a piece fits the cache. A piece whose rows are very short
// is copied along a longer axis.
UF_NOINLINE void transpose_by_halves(uf_box *box, ptrdiff_t size) {
    const int last = box->ndim - 2;
    const bool fits = uf_box_bytes(box) <= 8192;
    const auto reach = [&](int i) { return fits ? box->axes[i].length : uf_box_reach(box, i); };
    int chosen = last;
    for (int i = last - 1; i >= 0; i--)
        if (reach(i) > (fits ? 4 : 1) * reach(chosen)) chosen = i;
    const uf_axis axis = box->axes[chosen];
    if (fits) {
        box->axes[chosen] = box->axes[last], box->axes[last] = axis;
        copy_by_items<widest_move>(box, size);
        box->axes[last] = box->axes[chosen], box->axes[chosen] = axis;
        return;
    }
    const ptrdiff_t half = axis.length / 2;
    uf_box_slice(box, chosen, 0, half);
    transpose_by_halves(box, size);
    uf_box_slice(box, chosen, half, axis.length - half);
    transpose_by_halves(box, size);
    uf_box_slice(box, chosen, -half, axis.length);
}

UF_NOINLINE bool transpose(const uf_box *box, ptrdiff_t size) {
    if (uf_box_bytes(box) < 512 || !uf_box_is_transposed(box)) return false;
    for (int along = box->ndim - 2; along > 0 && along >= box->ndim - 3; along--) {
        for (int across = 0; across < along; across++) {
            if (magnitude(box->axes[across].src_step) < magnitude(box->axes[along].src_step) &&
                transpose_by_registers(box, along, across, size))
                return true;
        }
    }
    uf_box pieces = *box;
    transpose_by_halves(&pieces, size);
    return true;
}

}  // namespace
