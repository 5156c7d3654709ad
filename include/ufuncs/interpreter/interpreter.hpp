// Runs a program: a block at a time on vectors, or one element at a time where each may depend on
// the one before. program.h describes what it runs.
#pragma once

#include "../float_errors.h"
#include "accumulator.hpp"
#include "borrowed.hpp"
#include "lookup.hpp"
#include "stream.hpp"

namespace {

constexpr ptrdiff_t line_bytes = 64;
constexpr ptrdiff_t whole_lines(ptrdiff_t bytes) { return (bytes + line_bytes - 1) & -line_bytes; }

// Hands out a thread's scratch memory.
class Scratch {
    char *next_;

public:
    explicit Scratch(char *memory) : next_(memory + (0 - std::uintptr_t(memory)) % line_bytes) {}

    template <class T> T *take(ptrdiff_t count) {
        T *const taken = (T *)next_;
        next_ += whole_lines(count * ptrdiff_t(sizeof(T)));
        return taken;
    }
};

// The places of one thread, and the errors that it has met.
template <class Accumulator> class Frame {
    const uf_call &call_;
    const uf_program &program_;
    const uf_step_list &list_;
    const uf_step *steps_;
    uf_step *patched_ = nullptr;
    uf_divisor *divisors_ = nullptr;  // one for each patch
    char *masked_scratch_ = nullptr;
    unsigned errors_ = 0, earlier_ = 0;
    uf_misses misses_[32] = {};  // stages that are this far apart share one

    UF_NOINLINE void run_call(const uf_stage &stage, ptrdiff_t n, ptrdiff_t padded) {
        char *args[UF_CALL_OPERANDS] = {};
        ptrdiff_t strides[UF_CALL_OPERANDS] = {}, sizes[UF_CALL_OPERANDS] = {};
        for (int i = 0; i < stage.nin + stage.nout; i++) {
            const int place = stage.places[i];
            args[i] = places[place], strides[i] = place_strides[place];
            sizes[i] = program_.places[place].size;
        }
        // Some of NumPy's loops lower the flags.
        if (stage.kind == UF_RUN_NUMPY && program_.float_errors & ~program_.muted)
            errors_ |= take_flags();
        uf_misses *const misses = misses_ + size_t(&stage - program_.stages) % sizeof(misses_);
        if (stage.kind == UF_RUN_LOOP) errors_ |= stage.loop(args, n, strides);
        else if (stage.mask)
            MaskedCall(stage, args, strides, sizes).run(n, masked_scratch_, misses);
        else if (stage.kind == UF_RUN_NUMPY) call_borrowed(stage, args, n, strides, misses);
        else look_up(args[1], sizes[1], call_.tables[stage.table], args[0], sizes[0], n);
        for (int i = stage.nin; i < stage.nin + stage.nout; i++)
            pad(places[stage.places[i]], n, padded, sizes[i]);
    }

    UF_INLINE void run_stage(const uf_stage &stage, ptrdiff_t n, ptrdiff_t padded) {
        if (stage.kind != UF_RUN_STEPS) return run_call(stage, n, padded);
        const uf_step *const first = steps_ + stage.first_step;
        if constexpr (Accumulator::strip_bytes == 0)
            return Accumulator::run_strip(first, {places, 0, &errors_});
        // The last strip overlaps the one before, so a block need not be a whole number of them.
        const ptrdiff_t last = padded * stage.lane_bytes - Accumulator::strip_bytes;
        for (ptrdiff_t at = 0; at < last; at += Accumulator::strip_bytes)
            Accumulator::run_strip(first, {places, at, &errors_});
        Accumulator::run_strip(first, {places, last, &errors_});
    }

    UF_INLINE unsigned take_flags() const {
        return program_.float_errors ? uf_take_float_errors() & program_.float_errors : 0;
    }

    // Keeps a stage's errors apart, so that they can be muted.
    UF_NOINLINE void run_stage_apart(const uf_stage &stage, ptrdiff_t n, ptrdiff_t padded) {
        const unsigned before = errors_ | take_flags();
        errors_ = 0;
        run_stage(stage, n, padded);
        errors_ = before | ((errors_ | take_flags()) & ~stage.muted);
    }

public:
    char **places;  // followed by where each operand's next block lies, for prefetching
    ptrdiff_t *place_strides;

    static ptrdiff_t place_bytes(const uf_place &place, ptrdiff_t block) {
        if (place.kind == UF_OPERAND || place.kind == UF_ONE_VALUE) return 0;
        if (Accumulator::strip_bytes == 0) return 8;
        // A spare line takes the overshoot of `pad`, and keeps blocks from lying 4 KB apart.
        return place.kind == UF_ONE_PASS ? Accumulator::strip_bytes
                                         : block * place.size + line_bytes;
    }

    static ptrdiff_t scratch_bytes(const uf_program &program, ptrdiff_t block) {
        ptrdiff_t bytes = 2 * line_bytes + 3 * whole_lines(program.place_count * 8);
        for (int i = 0; i < program.place_count; i++)
            bytes += place_bytes(program.places[i], block);
        ptrdiff_t steps = 0, patches = 0;
        for (const uf_step_list &list : program.lists) {
            if (list.patch_count && list.step_count > steps) steps = list.step_count;
            if (list.patch_count > patches) patches = list.patch_count;
        }
        bytes += whole_lines(steps * sizeof(uf_step)) + whole_lines(patches * sizeof(uf_divisor));
        return bytes + (block > 1 ? MaskedCall::scratch_bytes(program) : 0);
    }

    Frame(const uf_call &call, int step_list, Scratch &scratch, ptrdiff_t block)
        : call_(call),
          program_(*call.program),
          list_(program_.lists[step_list]),
          steps_(list_.steps) {
        places = scratch.take<char *>(2 * program_.place_count);
        place_strides = scratch.take<ptrdiff_t>(program_.place_count);
        char *const first = scratch.take<char>(0), *next = first;
        for (int i = 0; i < program_.place_count; i++) {
            const uf_place &place = program_.places[i];
            places[i] = place.kind == UF_ONE_VALUE ? (char *)&place.value : next;
            place_strides[i] =
                place.kind == UF_ONE_VALUE || place.kind == UF_UNIFORM ? 0 : place.size;
            next += place_bytes(place, block);
        }
        scratch.take<char>(next - first);
        if (block > 1) masked_scratch_ = scratch.take<char>(MaskedCall::scratch_bytes(program_));
        if (list_.patch_count) {
            steps_ = patched_ = scratch.take<uf_step>(list_.step_count);
            std::memcpy(patched_, list_.steps, size_t(list_.step_count) * sizeof(uf_step));
            divisors_ = scratch.take<uf_divisor>(list_.patch_count);
        }
        if (program_.float_errors) earlier_ = uf_take_float_errors();
    }

    bool has_setup() const { return program_.setup_count || list_.patch_count; }

    // The places of the uniform inputs must hold `padded` elements.
    UF_NOINLINE void set_up(ptrdiff_t padded) {
        for (int i = 0; i < program_.setup_count; i++)
            run_stage_apart(program_.stages[i], 1, padded);
        for (int i = 0; i < list_.patch_count; i++) {
            const uf_patch &patch = list_.patches[i];
            uf_source &source = patched_[patch.step].sources[patch.source];
            with_size(program_.places[patch.place].size, [&](auto *type) UF_INLINE_LAMBDA {
                const auto value =
                    One<std::remove_pointer_t<decltype(type)>>::load(places[patch.place]);
                if (patch.divisor_type < 0) return value.store(source.immediate);
                program_.prepare_divisor(divisors_ + i, patch.divisor_type, value.raw);
                source.divisor = divisors_ + i;
            });
        }
    }

    UF_INLINE void run(ptrdiff_t n, ptrdiff_t padded) {
        const uf_stage *const end = program_.stages + program_.stage_count;
        for (const uf_stage *stage = program_.stages + program_.setup_count; stage < end; stage++) {
            if (stage->muted) run_stage_apart(*stage, n, padded);
            else run_stage(*stage, n, padded);
        }
    }

    // A fold of two inputs, each along one axis, by a single stage. Returns whether it is one.
    UF_INLINE bool run_fold(ptrdiff_t start, ptrdiff_t stop) {
        const uf_operand *const operands = call_.operands;
        if (program_.nin != 2 || program_.nout != 1 || program_.stage_count != 1) return false;
        const uf_stage &stage = program_.stages[0];
        if (stage.kind != UF_RUN_STEPS || stage.muted) return false;
        if (operands[0].ndim > 1 || operands[1].ndim > 1 || operands[2].ndim > 1) return false;
        char *const a = operands[0].data, *const b = operands[1].data, *const to = operands[2].data;
        const ptrdiff_t a_stride = operands[0].axes[0].stride;
        const ptrdiff_t b_stride = operands[1].axes[0].stride;
        const ptrdiff_t to_stride = operands[2].axes[0].stride;
        const uf_step *const first = steps_ + stage.first_step;
        char **const own = places;
        for (ptrdiff_t i = start; i < stop; i++) {
            own[0] = a + i * a_stride, own[1] = b + i * b_stride, own[2] = to + i * to_stride;
            Accumulator::run_strip(first, {own, 0, &errors_});
        }
        return true;
    }

    // The errors met. The flags are left as they were found.
    unsigned finish() {
        errors_ |= take_flags();
        if (earlier_) uf_raise_float_errors(earlier_);
        return errors_ & ~program_.muted;
    }
};

struct VectorMachine {
    using Places = Frame<VectorAccumulator>;

    static ptrdiff_t granule_of(const uf_program &program) {
        return VectorAccumulator::strip_bytes / u32(program.narrowest_lane);
    }

    // A program with hundreds of places takes shorter blocks, so that they stay in a core's cache.
    static ptrdiff_t block_of(const uf_program &program) {
        constexpr ptrdiff_t most_bytes = 1 << 19;
        const ptrdiff_t fewest = granule_of(program) * program.widest_value;
        ptrdiff_t bytes = UF_BLOCK_BYTES;
        while (bytes > fewest && bytes * program.place_count > most_bytes) bytes /= 2;
        return u32(bytes) / u32(program.widest_value);
    }

    // Two blocks of each operand are then in the first-level cache, beside the other places.
    static ptrdiff_t prefetched_block_of(const uf_program &program) {
        constexpr ptrdiff_t crowded_bytes = 12 << 10;
        const ptrdiff_t block = block_of(program);
        ptrdiff_t bytes = 0;
        for (int i = 0; i < program.nin + program.nout; i++)
            bytes += block * program.places[i].size;
        const bool halves = bytes >= crowded_bytes && block > granule_of(program);
        return halves && !program.calls_numpy ? block / 2 : block;
    }

    static ptrdiff_t scratch_bytes(const uf_program *program) {
        const int operands = program->nin + program->nout;
        const ptrdiff_t block = block_of(*program);
        ptrdiff_t bytes = Places::scratch_bytes(*program, block) +
                          whole_lines(operands * sizeof(Stream)) +
                          whole_lines(operands * sizeof(Stream *));
        for (int i = 0; i < operands; i++)
            bytes += Stream::buffer_bytes(block, program->places[i].size, i < program->nin);
        return bytes;
    }

    static bool is_aligned(const uf_operand &operand, ptrdiff_t size) {
        std::uintptr_t merged = std::uintptr_t(operand.data);
        for (int axis = 0; axis < operand.ndim; axis++) merged |= operand.axes[axis].stride;
        return (merged & (size - 1)) == 0;
    }

    static unsigned run(const uf_call *call, ptrdiff_t start, ptrdiff_t stop, char *memory) {
        const uf_program &program = *call->program;
        const int nin = program.nin, operands = nin + program.nout;
        // The elements in a strip of the narrowest lanes. A block with fewer is padded.
        const ptrdiff_t granule = granule_of(program);
        const bool prefetches = call->bytes > program.prefetching.cached_bytes;
        const ptrdiff_t block = prefetches ? prefetched_block_of(program) : block_of(program);

        Scratch scratch(memory);
        Places frame(*call, prefetches ? int(UF_PREFETCHING) : int(UF_VECTOR_MACHINE), scratch,
                     block);
        Stream *const streams = scratch.take<Stream>(operands);
        for (int i = 0; i < operands; i++) {
            uf_operand operand = call->operands[i];
            for (int input = 0; i >= nin && input < nin; input++)
                operand.is_also_read |= call->operands[input].data == operand.data;
            const ptrdiff_t size = program.places[i].size;
            const bool in_place = (!operand.is_also_read || program.writes_last) &&
                                  (!program.calls_numpy || is_aligned(operand, size));
            char *const buffer = scratch.take<char>(Stream::buffer_bytes(block, size, i < nin));
            streams[i].open(operand, size, i < nin, in_place, buffer, start,
                            smaller(block, stop - start + granule), granule);
            if (streams[i].is_one_value()) frame.places[i] = buffer, frame.place_strides[i] = 0;
        }
        if (frame.has_setup()) frame.set_up(granule);
        Stream::join_channels(streams, call->operands, nin, true);
        Stream::join_channels(streams + nin, call->operands + nin, program.nout, false);
        Stream::join_groups(streams, call->operands, nin, true);
        Stream::join_groups(streams + nin, call->operands + nin, program.nout, false);

        // Few streams end their rows before the call ends, so only those are asked about them.
        int with_rows = 0;
        Stream **const asked = scratch.take<Stream *>(operands);
        for (int i = 0; i < operands; i++)
            if (streams[i].has_long_rows(stop - start)) asked[with_rows++] = streams + i;

        const int prefetched = !prefetches                            ? 0
                               : program.prefetching.includes_outputs ? operands
                                                                      : nin;
        char **const upcoming = frame.places + program.place_count;
        for (int i = prefetched; prefetches && i < operands; i++) upcoming[i] = nullptr;

        // The first block ends where an output reaches a cache line, and so the later ones do.
        ptrdiff_t most = block;
        if (stop - start > 4 * block && program.nout) most -= streams[nin].past_line_start();
        for (ptrdiff_t n; start < stop; start += n, most = block) {
            ptrdiff_t left = stop - start;
            for (int i = 0; i < with_rows; i++) left = smaller(left, asked[i]->left_in_row());
            // Padding and crossing a row's end both take a copy, so a full granule is left over.
            n = left <= most || left >= most + granule ? smaller(left, most) : left - granule;
            if (n < granule) n = smaller(granule, stop - start);
            const ptrdiff_t padded = n < granule ? granule : n;
            for (int i = 0; i < nin; i++)
                frame.places[i] = streams[i].read(n, padded, start + n == stop);
            for (int i = nin; i < operands; i++) frame.places[i] = streams[i].place(n, granule);
            for (int i = 0; i < prefetched; i++) streams[i].find_upcoming(n, i < nin, upcoming + i);
            frame.run(n, padded);
            for (int i = nin; i < operands; i++) streams[i].write(n);
        }
        return frame.finish();
    }
};

// Right for any overlap, since each element's results are stored before the next is read.
// It runs the setup for each element, so any input may vary.
struct SingleMachine {
    using Places = Frame<SingleAccumulator>;
    struct Operand {
        Cursor cursor;
        u64 copy;  // stands in for an element that cannot be used where it lies
    };

    static ptrdiff_t scratch_bytes(const uf_program *program) {
        return Places::scratch_bytes(*program, 1) +
               whole_lines((program->nin + program->nout) * sizeof(Operand));
    }

    static UF_INLINE void move(char *to, const char *from, ptrdiff_t size) {
        with_size(size, [&](auto *type) UF_INLINE_LAMBDA { std::memcpy(to, from, sizeof(*type)); });
    }

    static unsigned run(const uf_call *call, ptrdiff_t start, ptrdiff_t stop, char *memory) {
        const uf_program &program = *call->program;
        const int nin = program.nin, count = nin + program.nout;
        Scratch scratch(memory);
        Places frame(*call, UF_SINGLE_MACHINE, scratch, 1);
        const bool in_place = program.writes_last && !program.calls_numpy;
        const bool has_setup = frame.has_setup();
        if (in_place && !has_setup && frame.run_fold(start, stop)) return frame.finish();
        Operand *const operands = scratch.take<Operand>(count);
        char **const places = frame.places;
        for (int i = 0; i < count; i++) {
            const uf_operand &operand = call->operands[i];
            operands[i].cursor.start(operand.data, operand.axes, operand.ndim);
            operands[i].cursor.seek(start);
            places[i] = (char *)&operands[i].copy;
            if (i < nin && operand.ndim == 1 && operand.axes[0].stride == 0)
                frame.place_strides[i] = 0;
        }
        for (; start < stop; start++) {
            if (in_place) {
                for (int i = 0; i < count; i++) places[i] = operands[i].cursor.here;
                if (has_setup) frame.set_up(1);
                frame.run(1, 1);
            } else {
                for (int i = 0; i < nin; i++)
                    move(places[i], operands[i].cursor.here, program.places[i].size);
                if (has_setup) frame.set_up(1);
                frame.run(1, 1);
                for (int i = nin; i < count; i++)
                    move(operands[i].cursor.here, places[i], program.places[i].size);
            }
            for (int i = 0; i < count; i++) operands[i].cursor.advance(1);
        }
        return frame.finish();
    }
};

}  // namespace
