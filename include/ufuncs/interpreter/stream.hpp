// Presents one operand of a program, whatever its layout, as a series of contiguous blocks.
#pragma once

#include "../copy/channels.hpp"
#include "../copy/strided.hpp"
#include "program.h"
#include "rows.hpp"

namespace {

// The lanes after the last element repeat it, so they raise no error that it does not.
UF_NOINLINE void pad(char *block, ptrdiff_t n, ptrdiff_t padded, ptrdiff_t size) {
    if (padded > n) fill(block + n * size, block + (n - 1) * size, padded - n, size);
}

class Stream {
    enum Way {
        dense,     // rows are contiguous, so a block within one is used where it lies
        periodic,  // a short pattern that repeats, or one element: the buffer is filled once
        pixels,    // rows of a few channels, which may repeat one element or be out of order
        channels,  // the first channel of pixels; it moves the others' elements too
        group,     // the first of a few adjacent channels in wider pixels; it does the same
        follower,  // one of those others
        short_rows,
        repeated,  // each row is long, and repeats one element
        strided
    } way_;
    Strided cursor_;
    ShortRows rows_;
    const char *filled_from_;  // the element that fills the buffer, if one does
    ptrdiff_t block_;
    ptrdiff_t size_, period_, phase_, channel_stride_;
    bool in_place_, is_also_read_, is_buffered_;
    bool repeats_;  // each pixel is one element, once for each channel
    const ChannelKernels *kernels_;
    char *planes_[most_channels];
    int members_[most_channels];  // how far each one's stream is from this
    char *buffer_;

    // Prepares to take whole pixels, if the last axis is short and that pays.
    bool takes_pixels(const uf_extent *axes, int ndim, ptrdiff_t block) {
        if (ndim < 2 || cursor_.length > most_channels) return false;
        repeats_ = cursor_.stride == 0 && axes[ndim - 2].stride == size_;
        return repeats_ || cursor_.prepare_pixel_reads(axes + ndim - 2, block);
    }

    // How many elements an input has before they repeat, or 0 if those are too many to keep.
    static ptrdiff_t period_of(const uf_extent *axes, int ndim, ptrdiff_t size) {
        ptrdiff_t period = axes[0].stride == 0;
        for (int axis = 1; axis < ndim; axis++) period *= axes[axis].length;
        return period * size <= longest_period ? period : 0;
    }

    // Longer rows are used where they lie, or fill the buffer for several blocks, or may be taken
    // by tiles and the channel kernels.
    bool has_short_rows(ptrdiff_t block, ptrdiff_t granule) const {
        constexpr ptrdiff_t longest_strided = 16;
        if (cursor_.stride == size_) return cursor_.length < 2 * granule;
        return cursor_.length < (cursor_.stride == 0 ? 2 * block : longest_strided);
    }

    static bool have_equal_axes(const uf_operand &a, const uf_operand &b) {
        return a.ndim == b.ndim &&
               std::memcmp(a.axes, b.axes, size_t(a.ndim) * sizeof(uf_extent)) == 0;
    }

    // Whether the operands differ only in where they start, and by less than a pixel.
    static bool are_channels(const uf_operand &a, const uf_operand &b, ptrdiff_t pixel) {
        return std::uintptr_t(b.data) - std::uintptr_t(a.data) < size_t(pixel) &&
               have_equal_axes(a, b);
    }

    void lead(Way way, Stream *const *members, ptrdiff_t count) {
        for (int c = 0; c < most_channels; c++) {
            planes_[c] = members[c] ? members[c]->buffer_ : nullptr;
            if (members[c]) members[c]->way_ = follower, members_[c] = int(members[c] - this);
        }
        way_ = way, period_ = count, kernels_ = channel_kernels(size_, count);
    }

    // A group's elements pass through packed pixels, so each pixel takes one move and not several.
    UF_NOINLINE void move_group(ptrdiff_t n, bool is_input) {
        constexpr ptrdiff_t most_bytes = 2048;
        alignas(64) char packed[most_bytes];
        const ptrdiff_t pixel = period_ * size_, apart = cursor_.stride;
        for (ptrdiff_t done = 0, count; done < n; done += count) {
            count = smaller(n - done, most_bytes / most_channels / size_);
            char *planes[most_channels];
            for (int c = 0; c < period_; c++) planes[c] = planes_[c] + done * size_;
            if (!is_input) kernels_->merge(planes, packed, count);
            cursor_.each_piece(count, [&](char *here, ptrdiff_t first, ptrdiff_t rows) {
                char *const own = packed + first * pixel;
                move_dense_rows(is_input
                                    ? RowRun{own, here, rows, period_, pixel, apart, size_, size_}
                                    : RowRun{here, own, rows, period_, apart, pixel, size_, size_});
            });
            if (is_input) kernels_->split(packed, planes, count, count);
        }
    }

public:
    static constexpr ptrdiff_t longest_period = 1024;  // bytes

    // Room for a block, a pattern's phase, and the overshoot of `fill`.
    static ptrdiff_t buffer_bytes(ptrdiff_t block, ptrdiff_t size, bool is_input) {
        return block * size + (is_input ? longest_period : 0) + 128;
    }

    // Blocks will have up to `block` elements, and the first is at element `start`.
    void open(const uf_operand &operand, ptrdiff_t size, bool is_input, bool in_place, char *buffer,
              ptrdiff_t start, ptrdiff_t block, ptrdiff_t granule) {
        const uf_extent *const axes = operand.axes;
        const int ndim = operand.ndim;
        size_ = size, buffer_ = buffer, in_place_ = in_place;
        is_also_read_ = operand.is_also_read;
        cursor_.open(operand.data, axes, ndim, size);
        way_ = cursor_.stride == size ? dense : strided;
        if (is_input && (period_ = period_of(axes, ndim, size))) {
            way_ = periodic, phase_ = period_ == 1 ? 0 : start % period_;
            if (period_ == 1) return fill(buffer, operand.data, block, size);
            cursor_.seek(0);
            cursor_.gather(buffer, period_);
            for (ptrdiff_t done = period_, count; done < block + period_; done += count) {
                count = smaller(done, block + period_ - done);
                std::memcpy(buffer + done * size, buffer, size_t(count * size));
            }
        } else if (is_input && takes_pixels(axes, ndim, block)) {
            way_ = pixels, period_ = cursor_.length, phase_ = start % period_;
            channel_stride_ = cursor_.stride;
            kernels_ = channel_kernels(size, period_);
            cursor_.start(operand.data, axes, ndim - 1);
            cursor_.seek(start / period_);
        } else if (ndim > 1 && has_short_rows(block, granule)) {
            way_ = short_rows;
            rows_.open(operand.data, axes, ndim, size, is_input, start);
        } else {
            cursor_.seek(start);
            if (is_input && cursor_.stride == 0)
                way_ = repeated, filled_from_ = nullptr, block_ = block;
            if (is_input) cursor_.prepare_reads(block);
        }
    }

    // Joins the strided streams that are channels of the same pixels. Outputs must be all of them.
    static void join_channels(Stream *streams, const uf_operand *operands, int count, bool inputs) {
        for (int first = 0; first < count; first++) {
            Stream &leader = streams[first];
            const ptrdiff_t size = leader.size_, pixel = leader.cursor_.stride;
            if (leader.way_ != strided || pixel < 2 * size || pixel > most_channels * size ||
                pixel % size)
                continue;
            Stream *members[most_channels] = {};
            int found = 0;
            for (int other = 0; other < count && found >= 0; other++) {
                if (streams[other].way_ != strided || streams[other].size_ != size) continue;
                const ptrdiff_t apart =
                    std::uintptr_t(operands[other].data) - std::uintptr_t(operands[first].data);
                if (apart % size) continue;
                if (apart < 0 && are_channels(operands[other], operands[first], pixel)) {
                    if (other > first) found = -1;  // its turn to lead will come
                } else if (are_channels(operands[first], operands[other], pixel) &&
                           !members[apart / size]) {
                    members[apart / size] = &streams[other], found++;
                }
            }
            if (found >= (inputs ? 1 : pixel / size)) leader.lead(channels, members, pixel / size);
        }
    }

    // Joins in groups those that are left, where some are adjacent channels.
    static void join_groups(Stream *streams, const uf_operand *operands, int count, bool inputs) {
        const auto beside = [&](int one, ptrdiff_t apart) {
            const std::uintptr_t wanted = std::uintptr_t(operands[one].data) + apart;
            for (int other = 0; other < count; other++) {
                if (std::uintptr_t(operands[other].data) == wanted &&
                    streams[other].way_ == strided && streams[other].size_ == streams[one].size_ &&
                    have_equal_axes(operands[one], operands[other]))
                    return other;
            }
            return -1;
        };
        for (int one = 0; one < count; one++) {
            const ptrdiff_t size = streams[one].size_;
            if (streams[one].way_ != strided) continue;
            const ptrdiff_t pixel = magnitude(streams[one].cursor_.stride);
            // A tile that takes many pixels at a time is quicker.
            if (inputs && pixel * 8 <= ptrdiff_t(sizeof(Lanes<u8>))) continue;
            int next = one;
            for (int before; (before = beside(next, -size)) >= 0;) next = before;
            while (next >= 0) {
                Stream *members[most_channels] = {};
                int found = 0;
                do members[found++] = streams + next, next = beside(next, size);
                while (next >= 0 && found < most_channels && (found + 1) * size <= pixel);
                if (found > 1) members[0]->lead(group, members, found);
            }
        }
    }

    bool is_one_value() const { return way_ == periodic && period_ == 1; }

    // Whether blocks should end where its rows do, which spares copying them.
    bool has_long_rows(ptrdiff_t remaining) const {
        return (way_ == dense || way_ == repeated) && cursor_.left < remaining;
    }
    UF_INLINE ptrdiff_t left_in_row() const { return cursor_.left; }

    // How many elements of a contiguous operand lie before the next one in its cache line.
    ptrdiff_t past_line_start() const {
        const bool is_contiguous = way_ == dense || way_ == channels;
        return is_contiguous ? ptrdiff_t(std::uintptr_t(cursor_.here) % 64) / cursor_.stride : 0;
    }

    // Where to prefetch while `n` elements are computed; an input has already moved past them. The
    // channels of a pixel each take a share of the next pixels, and the leader tells them which.
    UF_INLINE void find_upcoming(ptrdiff_t n, bool is_input, char **upcoming) const {
        if (way_ == short_rows) return void(*upcoming = nullptr);
        const ptrdiff_t ahead = is_input ? 0 : n * cursor_.stride;
        char *const next = (char *)(std::uintptr_t(cursor_.here) + ahead);
        if (way_ == channels) {
            for (int c = 0; c < period_; c++)
                if (planes_[c])
                    upcoming[members_[c]] = (char *)(std::uintptr_t(next) + c * n * size_);
        } else if (way_ == group) {
            for (int c = 0; c < period_; c++) upcoming[members_[c]] = nullptr;
        } else if (way_ != follower) {
            *upcoming = way_ == dense || (way_ == pixels && cursor_.stride > 0) ? next : nullptr;
        }
    }

    // The next `n` elements of an input, of which `padded` may be read.
    UF_INLINE char *read(ptrdiff_t n, ptrdiff_t padded, bool is_last_block) {
        if (way_ == dense && in_place_ && padded <= cursor_.left && padded == n) {
            char *const block = cursor_.here;
            cursor_.advance(n);
            return block;
        }
        return read_into_buffer(n, padded, is_last_block);
    }

    UF_NOINLINE char *read_into_buffer(ptrdiff_t n, ptrdiff_t padded, bool is_last_block) {
        char *block = buffer_;
        if (way_ == follower || is_one_value()) return block;
        if (way_ == channels) {
            const bool reads_last_channel = planes_[period_ - 1] != nullptr;
            // What follows the last block may be another thread's to write, so it ends a row too.
            const bool reaches_row_end = is_last_block || n >= cursor_.left;
            cursor_.each_piece(n, [&](char *here, ptrdiff_t done, ptrdiff_t count) {
                char *planes[most_channels];
                for (int c = 0; c < period_; c++)
                    planes[c] = planes_[c] ? planes_[c] + done * size_ : nullptr;
                // Registers load whole pixels. If no operand is the last channel, the array may end
                // within a row's last pixel, so that one is read a channel at a time. Every piece
                // but the last ends a row.
                const bool may_end_row = done + count < n || reaches_row_end;
                const bool last_may_be_cut = may_end_row && !reads_last_channel;
                kernels_->split(here, planes, count, last_may_be_cut ? count - 1 : count);
            });
            for (int c = 1; c < period_; c++)
                if (planes_[c]) pad(planes_[c], n, padded, size_);
        } else if (way_ == group) {
            move_group(n, true);
            for (int c = 1; c < period_; c++) pad(planes_[c], n, padded, size_);
        } else if (way_ == periodic) {
            block += phase_ * size_;
            phase_ = u32(phase_ + n) % u32(period_);
        } else if (way_ == pixels) {
            // A pixel that the block only begins is read again for the next.
            const ptrdiff_t whole = u32(phase_ + n) / u32(period_), pixel = period_ * size_;
            if (repeats_) {
                cursor_.each_piece(whole, [&](char *here, ptrdiff_t done, ptrdiff_t count) {
                    kernels_->repeat(here, buffer_ + done * pixel, count);
                });
            } else {
                cursor_.gather(buffer_, whole);
            }
            block += phase_ * size_;
            phase_ += n - whole * period_;
            with_size(size_, [&](auto *type) UF_INLINE_LAMBDA {
                copy_items<sizeof(*type)>(buffer_ + whole * pixel, cursor_.here,
                                          {phase_, size_, channel_stride_});
            });
        } else if (way_ == short_rows) {
            rows_.transfer(block, n);
        } else if (way_ == repeated && n <= cursor_.left && n == padded) {
            if (filled_from_ != cursor_.here)
                fill(block, filled_from_ = cursor_.here, smaller(block_, cursor_.left), size_);
            cursor_.advance(n);
            // Another row may start at the same element, and have more left than was filled.
            if (cursor_.left == cursor_.length) filled_from_ = nullptr;
        } else {
            cursor_.gather(block, n);
            filled_from_ = nullptr;
        }
        pad(block, n, padded, size_);  // only a last block is padded, so a pattern may be spoilt
        return block;
    }

    // Where the next `n` elements of an output go, until `write` puts them in the operand.
    UF_INLINE char *place(ptrdiff_t n, ptrdiff_t granule) {
        // Strips that overlap would read back what they had written over an input.
        is_buffered_ = !(way_ == dense && in_place_ && n >= granule && n <= cursor_.left &&
                         !(is_also_read_ && n & (granule - 1)));
        return is_buffered_ ? buffer_ : cursor_.here;
    }

    UF_INLINE void write(ptrdiff_t n) {
        if (is_buffered_) write_from_buffer(n);
        else cursor_.advance(n);
    }

    UF_NOINLINE void write_from_buffer(ptrdiff_t n) {
        if (way_ == follower) return;
        if (way_ == short_rows) return rows_.transfer(buffer_, n);
        if (way_ == group) return move_group(n, false);
        if (way_ != channels) return cursor_.scatter(buffer_, n);
        cursor_.each_piece(n, [&](char *here, ptrdiff_t done, ptrdiff_t count) {
            char *planes[most_channels];
            for (int c = 0; c < period_; c++) planes[c] = planes_[c] + done * size_;
            kernels_->merge(planes, here, count);
        });
    }
};

}  // namespace
