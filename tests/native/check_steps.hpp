// Checks every step of a target's interpreter, and its ways of reading operands, against the
// machine that takes one element at a time. The Python tests hold that machine to NumPy.
#pragma once

#include <cmath>
#include <cstring>
#include <vector>

#include "check.hpp"

namespace {

constexpr int first_unsigned_of_size[] = {0, UF_uint8, UF_uint16, 0, UF_uint32, 0, 0, 0, UF_uint64};

void random_element(char *to, int type) {
    const ptrdiff_t size = uf_types[type].size;
    const double edges[] = {0.0, -0.0, 0.5, -1.5, INFINITY, -INFINITY, NAN, 3e9, -1e19, 1e-40};
    const double number = below(4) ? random_value<int64_t>(40, true) / 64.0 : edges[below(10)];
    const float single = float(number);
    if (uf_types[type].kind != 'f') uf_store_bits(to, random_value<uint64_t>(8 * size, true), size);
    else std::memcpy(to, size == 4 ? (const void *)&single : &number, size);
}

// One stage, whose inputs are places 0 to 2 and whose output is place 3.
struct Trial {
    struct Line {
        uf_step_key key;
        uf_step step;
        const uf_step_key *join;
    };
    std::vector<Line> lines;
    int input_type, output_size, lane_bytes;
    bool gives_floats = false;

    uf_source *add(int op, int type, int stored, uf_origin first) {
        lines.push_back({{op, type, stored, {first, UF_ACCUMULATOR, UF_ACCUMULATOR}}, {}, nullptr});
        return lines.back().step.sources;
    }
    void move(int op, int type, int stored, int place) {
        add(op, type, stored, UF_MEMORY)->memory = {place, -1};
    }
};

// Rows of any length, at one of the steps and offsets that the interpreter treats apart.
uf_operand random_operand(int which, ptrdiff_t size, ptrdiff_t rows, ptrdiff_t length,
                          uf_extent *axes) {
    const ptrdiff_t strides[] = {1, 1, 1, 1, 2, 3, 4, 5, -1, 0};
    const ptrdiff_t step = strides[below(which == 3 ? 9 : 10)] * size;
    const ptrdiff_t span = (length - 1) * std::abs(step) + size;
    const ptrdiff_t row_step = which < 3 && !below(4) ? 0 : span + below(2) * size;
    char *data = memory[which].against_a_fence((rows - 1) * row_step + span);
    data += step < 0 ? span - size : 0;
    axes[0] = {rows, row_step}, axes[1] = {length, step};
    if (row_step == length * step) axes[0] = {rows * length, step};
    return {data, row_step == length * step ? 1 : 2, axes, 0};
}

// `reference` is the same work in steps that the single machine has.
void compare(const Trial &trial, const Trial &reference, int op) {
    const ptrdiff_t size = uf_types[trial.input_type].size, rows = below(2) ? 1 : 1 + below(100);
    const ptrdiff_t length = 2 + below(rows > 4 ? 4 : 1200 / trial.lane_bytes / rows);
    const ptrdiff_t n = rows * length;
    const uf_place places[] = {{UF_OPERAND, int(size), 0},
                               {UF_OPERAND, int(size), 0},
                               {UF_OPERAND, int(size), 0},
                               {UF_OPERAND, trial.output_size, 0}};
    uf_extent axes[4][2];
    uf_operand operands[4];
    const auto element = [&](int which, ptrdiff_t i) {
        const uf_extent *own = axes[which];
        return operands[which].data + (operands[which].ndim == 1 ? i * own[0].stride
                                                                 : i / length * own[0].stride +
                                                                       i % length * own[1].stride);
    };
    for (int which = 0; which < 4; which++) {
        operands[which] = random_operand(which, places[which].size, rows, length, axes[which]);
        for (ptrdiff_t i = 0; i < n && which < 3; i++) {
            if (op == UF_where && which == 0) uf_store_bits(element(0, i), -below(2), size);
            else if (op == UF_multiply_halves)
                uf_store_bits(element(which, i), below(1 << 15), size);
            else random_element(element(which, i), trial.input_type);
        }
    }

    std::vector<char> results[UF_MACHINES];
    for (int machine = 0; machine < UF_MACHINES; machine++) {
        const uf_machine &runner = *kernels->machines[machine];
        std::vector<uf_step> steps;
        for (Trial::Line line : (machine == UF_VECTOR_MACHINE ? trial : reference).lines) {
            line.step.function = runner.find_step(&line.key, line.join);
            require(line.step.function, "a step is missing", line.key.op, line.key.type, 0);
            steps.push_back(line.step);
        }
        const uf_step_key last = {UF_return, 0, 0, {}};
        steps.push_back({runner.find_step(&last, nullptr), {}});
        uf_stage stage = {};
        stage.lane_bytes = trial.lane_bytes;
        uf_program program = {};
        program.nin = 3, program.nout = 1, program.place_count = 4, program.stage_count = 1;
        program.places = places, program.stages = &stage,
        program.lists[machine].steps = steps.data();
        program.narrowest_lane = program.widest_value = trial.lane_bytes;
        const uf_call call = {&program, operands, nullptr, 0};
        const ptrdiff_t scratch = runner.scratch_bytes(&program), split = below(n);
        for (ptrdiff_t i = 0; i < n; i++) std::memset(element(3, i), machine, trial.output_size);
        if (split) runner.run(&call, 0, split, memory[4].against_a_fence(scratch));
        runner.run(&call, split, n, memory[4].against_a_fence(scratch));
        for (ptrdiff_t i = 0; i < n; i++) {
            char *const result = element(3, i);
            const bool is_nan =
                trial.gives_floats && (trial.output_size == 4 ? std::isnan(*(float *)result)
                                                              : std::isnan(*(double *)result));
            if (is_nan) std::memset(result, -1, trial.output_size);
            results[machine].insert(results[machine].end(), result, result + trial.output_size);
        }
    }
    require(results[0] == results[1], "the machines differ", op, trial.input_type, n);
    checked += n;
}

long joins_checked = 0;

// `trial` is one step that does not read the accumulator, and a store. Tries each join of that
// step.
void check_joins(const Trial &trial, const Trial &reference, int type) {
    const uf_machine &machine = *kernels->machines[UF_VECTOR_MACHINE];
    const int bits = first_unsigned_of_size[trial.lane_bytes];
    const uf_step_key &term = trial.lines[0].key;
    const bool floats = uf_types[type].kind == 'f' &&
                        (term.op == UF_load || !(uf_operations[term.op].facts & UF_COMPARES));
    for (int op = 0; op < UF_OP_COUNT; op++) {
        for (int form = 0; form < (uf_operations[op].nin == 3 ? 27 : 9); form++) {
            const uf_step_key join = {
                op,
                floats ? type : bits,
                0,
                {uf_origin(form % 3), uf_origin(form / 3 % 3), uf_origin(form / 9)}};
            if (!machine.find_step(&term, &join)) continue;
            uf_source constant;
            random_element(constant.immediate, join.type);

            // The accumulator holds input 2, or what it widens to.
            Trial joined = trial, apart = reference;
            joined.lines.clear(), apart.lines.clear();
            for (Trial *each : {&joined, &apart}) {
                each->gives_floats = floats;
                each->move(UF_load, type, trial.input_type, 2);
            }
            joined.lines.push_back(trial.lines[0]);
            joined.lines.back().join = &join, joined.lines.back().step.sources[3] = constant;
            apart.move(UF_store, bits, bits, 3);
            apart.lines.insert(apart.lines.end(), reference.lines.begin(),
                               reference.lines.end() - 1);
            apart.lines.push_back({join, {}, nullptr});
            uf_origin *const origins = apart.lines.back().key.origins;
            if (!floats && uf_operations[op].facts & UF_COMMUTES)
                origins[0] = UF_ACCUMULATOR, origins[1] = UF_MEMORY;
            uf_source *next = apart.lines.back().step.sources;
            for (int i = 0; i < uf_operations[op].nin; i++) {
                if (origins[i] == UF_MEMORY) next++->memory = {3, -1};
                else if (origins[i] == UF_IMMEDIATE) *next++ = constant;
            }
            for (Trial *each : {&joined, &apart}) each->move(UF_store, bits, bits, 3);
            compare(joined, apart, term.op == UF_load && op == UF_where ? op : term.op);
            joins_checked++;
        }
    }
}

void check_step(int op, int type, const uf_origin *origins) {
    const uf_operation &operation = uf_operations[op];
    const int size = int(uf_types[type].size), bits = first_unsigned_of_size[size];
    const bool divides = op == UF_quotient_by || op == UF_remainder_by;
    if (divides && (origins[0] != UF_ACCUMULATOR || origins[1] != UF_IMMEDIATE)) return;
    uf_step_key key = {op, type, 0, {origins[0], origins[1], origins[2]}};
    if (!kernels->machines[UF_VECTOR_MACHINE]->find_step(&key, nullptr)) return;

    // An immediate may be a count, so it is under the width. A mask is all ones.
    uf_source sources[3] = {};
    uf_divisor divisor;
    int held = -1;
    for (int i = 0; i < operation.nin; i++) {
        held = origins[i] == UF_ACCUMULATOR ? i : held;
        if (origins[i] != UF_IMMEDIATE) sources[i].memory = {i, -1};
        else if (uf_types[type].kind == 'f') random_element(sources[i].immediate, type);
        else uf_store_bits(sources[i].immediate, op == UF_where && !i ? -1 : below(8 * size), size);
    }
    if (divides) {
        const uint64_t large = 2 + random_value<uint64_t>(8 * size - 2, false);
        kernels->prepare_divisor(&divisor, type, below(4) ? large : below(3) - 1);
        sources[1].divisor = &divisor;
    }
    const auto trial_with = [&](int loaded) {
        Trial trial = {{}, type, size, size};
        trial.gives_floats =
            op == UF_to_float || (uf_types[type].kind == 'f' && op != UF_to_signed);
        if (loaded >= 0) trial.move(UF_load, bits, bits, loaded);
        uf_source *next = trial.add(op, type, 0, UF_ACCUMULATOR);
        for (int i = 0; i < operation.nin; i++) {
            trial.lines.back().key.origins[i] = i == loaded ? UF_ACCUMULATOR : origins[i];
            if (i != loaded) *next++ = sources[i];
        }
        trial.move(UF_store, bits, bits, 3);
        return trial;
    };
    int first_stored = 0;
    while (held < 0 && origins[first_stored] != UF_MEMORY) first_stored++;
    compare(trial_with(held), trial_with(held < 0 ? first_stored : held), op);
    if (held < 0) check_joins(trial_with(held), trial_with(first_stored), type);
}

void check_move(int op, int type, int stored) {
    const int size = int(uf_types[type].size), other = int(uf_types[stored].size);
    const uf_step_key key = {op, type, stored, {UF_MEMORY}};
    if (other > size || !kernels->machines[UF_VECTOR_MACHINE]->find_step(&key, nullptr)) return;
    Trial trial = {{}, op == UF_load ? stored : type, op == UF_load ? size : other, size};
    trial.gives_floats = uf_types[op == UF_load ? type : stored].kind == 'f';
    trial.move(UF_load, type, op == UF_load ? stored : type, 0);
    trial.move(UF_store, type, op == UF_load ? type : stored, 3);
    compare(trial, trial, op);
    if (op == UF_load) check_joins(trial, trial, type);
}

void check_steps() {
    for (int type = 0; type < UF_boolean; type++) {
        for (int op = 0; op < UF_OP_COUNT; op++) {
            const int forms[] = {1, 3, 9, 27};
            for (int form = 0; form < forms[uf_operations[op].nin]; form++) {
                const uf_origin origins[] = {uf_origin(form % 3), uf_origin(form / 3 % 3),
                                             uf_origin(form / 9)};
                check_step(op, type, origins);
            }
        }
        for (int stored = 0; stored < UF_boolean; stored++)
            check_move(UF_load, type, stored), check_move(UF_store, type, stored);
    }
    const uf_step_key folded = {UF_add, UF_uint8, 0, {UF_MEMORY, UF_MEMORY}};
    if (kernels->machines[UF_VECTOR_MACHINE]->find_step(&folded, nullptr))
        require(joins_checked > 100, "too few joins were found", joins_checked, 0, 0);
}

}  // namespace
