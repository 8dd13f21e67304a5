// Precompiled for the Catch2 tests.
#pragma once

#include "StandardHeaders.h"

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif
