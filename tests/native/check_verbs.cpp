// Checks one target's verbs against include/ufuncs/simd/README.md, lane by lane. It is compiled
// once for each target, with UF_TARGET_<name> defined.
//
//     check_verbs_<name> [--bochs]
#include "check_verbs_integers.hpp"
#include "check_verbs_floats.hpp"
#include "check_verbs_memory.hpp"

namespace {

template <template <class> class Register, class... U> void check_register() {
    (check_splat<Register<U>>(), ...);
    check_splat<Register<float>>();
    check_splat<Register<double>>();
    (check_integers<Register<U>>(), ...);
    check_floats<Register<float>>();
    check_floats<Register<double>>();
    check_conversions_to_floats<Register<u32>>();
    check_conversions_to_floats<Register<u64>>();
    check_widths<Register>();
}

#ifdef UF_VECTORS
// A pair only forwards, so one verb of each form stands for the rest.
void check_pair() {
    using R = PairedLanes<u64>;
    check_splat<R>();
    check_any<R>();
    CHECK_BINARY(a - b, a - b);
    CHECK_UNARY(as<u64>(as<u32>(a << 7)) >> 3, a << 7 >> 3);
    CHECK_UNARY(to_doubles(a), plain_to_double(a));
}
#endif

}  // namespace

int main(int argc, char **argv) {
    under_bochs = argc > 1 && std::strcmp(argv[1], "--bochs") == 0;
    if (under_bochs)
        std::puts(
            "left out, since Bochs cannot emulate them: signed 64-bit shifts by 64, uint64 "
            "from doubles from 2^63, and floats from odd uint32 from 2^31");
    prefetch(memory[0].place(1, 0), -1);  // must not fault
    check_register<One, u8, u16, u32, u64>();
#ifdef UF_VECTORS
    check_register<Vec, u8, u16, u32, u64>();
    check_moves<u8, u16, u32, u64>();
    check_pair();
#endif
    std::printf("verbs, %d bytes a register: %ld lanes right\n", int(sizeof(Lanes<u8>)), checked);
}
