// MPI libraries wait by spinning, which looks like work.
#pragma once

#include "symbols/address_space.hpp"
#include "symbols/modules.hpp"

namespace whystall {

// An MPI library, or one of the transports beneath it.
bool is_mpi_library(std::string_view path);
// Whether a thread was in such a library, or was polling, yielding or reading the clock for one.
bool is_waiting_for_ranks(const Sample& sample, const AddressSpace& space, const Modules& modules);

}  // namespace whystall
