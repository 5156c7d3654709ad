# Builds check_kernels, and a check_verbs_<target> for each target, for the architecture of $(CXX),
# in $(OUT). Run from the repository root.
ifneq (,$(findstring aarch64,$(shell $(CXX) -dumpmachine)))
TARGETS = scalar neon
else
TARGETS = scalar avx2 avx512 avx512vbmi
endif
flags_of = $(shell python3 -c "import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))['tool']['ufuncs']['x86-flags'].get('$(1)', []))") \
	-DUF_TARGET_$(1)
COMPILE = $(CXX) -std=c++17 -Wall -Wextra -Werror -ffp-contract=off -Iinclude $(CXXFLAGS)
SOURCES = $(shell find include -type f)
VERB_SOURCES = $(wildcard tests/native/check_verbs*) $(filter include/ufuncs/simd/%,$(SOURCES))

all: $(OUT)/check_kernels verbs
verbs: $(TARGETS:%=$(OUT)/check_verbs_%)
.PHONY: all verbs

$(OUT)/check_verbs_%: $(VERB_SOURCES)
	@mkdir -p $(OUT)
	$(COMPILE) -O3 -static $(call flags_of,$*) tests/native/check_verbs.cpp -o $@

OPTIMISE = -O3
OBJECTS = $(foreach target,$(TARGETS),$(OUT)/$(target)/kernels.o $(OUT)/$(target)/steps.o)
$(OUT)/check_kernels: tests/native/check_kernels.cpp $(wildcard tests/native/*.hpp) $(OBJECTS)
	@mkdir -p $(OUT)
	$(COMPILE) -O2 -static $(TARGETS:%=-DUF_WITH_%) $< $(OBJECTS) -o $@

$(OUT)/%.o: $(SOURCES)
	@mkdir -p $(@D)
	$(COMPILE) $(OPTIMISE) -fno-math-errno $(call flags_of,$(*D)) -c include/ufuncs/$(*F).cpp -o $@
