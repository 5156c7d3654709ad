// The kernel of every operation in the list.
#pragma once

#include "arithmetic.hpp"
#include "bitwise.hpp"
#include "combined.hpp"
#include "compare.hpp"
#include "convert.hpp"
#include "divide/operations.hpp"
#include "half.hpp"
