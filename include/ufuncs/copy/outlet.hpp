// Where a kernel writes: to dst itself, or to a buffer from which whole cache lines are streamed.
// A streaming store spares reading the line that it replaces, but must be aligned and complete.
#pragma once

#include "../simd/target.hpp"

namespace {

template <ptrdiff_t capacity> class Outlet {
    static constexpr ptrdiff_t line = 64;
    alignas(line) char buffer_[streaming_pays ? line + capacity : 1];
    char *home_ = nullptr;           // the line of dst for which the buffer's start stands
    ptrdiff_t first_ = 0, end_ = 0;  // the bytes in the buffer that wait to be written
    bool streams_;

    void drain() {
        if (end_ > first_) std::memcpy(home_ + first_, buffer_ + first_, size_t(end_ - first_));
    }

public:
    Outlet(bool is_cold) : streams_(is_cold) {}
    ~Outlet() {
#ifdef UF_VECTORS
        if (streams()) drain(), end_streaming();
#endif
    }

    bool streams() const { return streaming_pays && streams_; }
    ptrdiff_t room() const { return streams() ? capacity : PTRDIFF_MAX / 2; }

    // Where to put up to `room` bytes that belong at `dst`.
    UF_INLINE char *open(char *dst) {
        if (!streams()) return dst;
        if (dst != home_ + end_) {
            drain();
            first_ = end_ = ptrdiff_t(std::uintptr_t(dst) % line);
            home_ = dst - end_;
        }
        return buffer_ + end_;
    }

    UF_INLINE void close([[maybe_unused]] ptrdiff_t bytes) {
#ifdef UF_VECTORS
        if (!streams() || (end_ += bytes) < line) return;
        const ptrdiff_t whole = end_ / line * line;
        char *const home = home_;
        if (first_) std::memcpy(home + first_, buffer_ + first_, size_t(line - first_));
        for (ptrdiff_t i = first_ ? line : 0; i < whole; i += vector_bytes)
            V8::load(buffer_ + i).stream(home + i);
        std::memcpy(buffer_, buffer_ + whole, line);
        home_ += whole, end_ -= whole, first_ = 0;
#endif
    }
};

}  // namespace
