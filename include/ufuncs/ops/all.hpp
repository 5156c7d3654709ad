// The kernel of every operation in the list.
#pragma once

#include "bitwise.hpp"
#include "divide/operations.hpp"
