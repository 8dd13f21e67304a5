// Precompiled for the targets, whose own dialects take several seconds to read.
#pragma once

#include "MlirHeaders.h"

#include <mlir/Dialect/AMDGPU/IR/AMDGPUDialect.h>
#include <mlir/Dialect/LLVMIR/NVVMDialect.h>
#include <mlir/Dialect/LLVMIR/ROCDLDialect.h>
#include <mlir/Dialect/LLVMIR/XeVMDialect.h>
#include <mlir/Dialect/XeGPU/IR/XeGPU.h>
