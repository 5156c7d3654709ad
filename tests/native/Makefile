# Builds check_kernels, and a check_verbs_<target> for each target, for the architecture of $(CXX),
# in $(OUT). Run from the repository root.
ifneq (,$(findstring aarch64,$(shell $(CXX) -dumpmachine)))
TARGETS = scalar neon
else
TARGETS = scalar avx2 avx512 avx512vbmi
endif
FLAGS_avx2 = -mavx2 -mbmi2 -mfma
FLAGS_avx512 = -mavx512f -mavx512bw -mavx512dq -mavx512vl -mbmi2
FLAGS_avx512vbmi = $(FLAGS_avx512) -mavx512vbmi
COMPILE = $(CXX) -std=c++17 -Wall -Wextra -Werror -ffp-contract=off -Iinclude $(CXXFLAGS)
SOURCES = $(shell find include -type f)
VERB_SOURCES = $(wildcard tests/native/check_verbs*) $(filter include/ufuncs/simd/%,$(SOURCES))

all: $(OUT)/check_kernels verbs
verbs: $(TARGETS:%=$(OUT)/check_verbs_%)
.PHONY: all verbs

$(OUT)/check_verbs_%: $(VERB_SOURCES)
	@mkdir -p $(OUT)
	$(COMPILE) -O3 -static $(FLAGS_$*) -DUF_TARGET_$* tests/native/check_verbs.cpp -o $@

OPTIMISE = -O3
OBJECTS = $(foreach target,$(TARGETS),$(OUT)/$(target)/kernels.o $(OUT)/$(target)/interpreter.o)
$(OUT)/check_kernels: tests/native/check_kernels.cpp $(wildcard tests/native/*.hpp) $(OBJECTS)
	@mkdir -p $(OUT)
	$(COMPILE) -O2 -static $< $(OBJECTS) -o $@

$(OUT)/%.o: $(SOURCES)
	@mkdir -p $(@D)
	$(COMPILE) $(OPTIMISE) -fno-math-errno $(FLAGS_$(*D)) -DUF_TARGET_$(*D) -DUF_TABLE=uf_kernels_$(*D) \
		-DUF_MACHINE=uf_machine_$(*D) -c include/ufuncs/$(*F).cpp -o $@
