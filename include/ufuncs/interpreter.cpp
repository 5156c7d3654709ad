// The interpreter of one CPU target. It is compiled once for each; see targets.h.
#include "targets.h"

#ifdef UF_OWN

#include "interpreter/interpreter.hpp"

extern "C" const uf_machine UF_OWN(uf_machine) = {Steps<VectorAccumulator>::find,
                                          VectorMachine::scratch_bytes, VectorMachine::run};

#ifdef UF_TARGET_scalar
const uf_machine uf_single_machine = {Steps<SingleAccumulator>::find, SingleMachine::scratch_bytes,
                                      SingleMachine::run};
#endif

#endif
