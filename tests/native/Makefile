# Builds check_kernels for the architecture of $(CXX), in $(OUT). Run from the repository root.
ifneq (,$(findstring aarch64,$(shell $(CXX) -dumpmachine)))
TARGETS = scalar neon
else
TARGETS = scalar avx2 avx512
endif
FLAGS_avx2 = -mavx2 -mbmi2
FLAGS_avx512 = -mavx512f -mavx512bw -mavx512dq -mavx512vl -mbmi2
COMPILE = $(CXX) -std=c++17 -Wall -Wextra -Werror -Iinclude $(CXXFLAGS)
SOURCES = $(shell find include -type f)

$(OUT)/check_kernels: tests/native/check_kernels.cpp $(TARGETS:%=$(OUT)/%.o)
	$(COMPILE) -O2 -static $^ -o $@

$(OUT)/%.o: $(SOURCES)
	@mkdir -p $(OUT)
	$(COMPILE) -O3 $(FLAGS_$*) -DUF_TARGET_$* -DUF_TABLE=uf_kernels_$* -c include/ufuncs/kernels.cpp -o $@
