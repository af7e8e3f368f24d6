// Offers the operators of services/algorithms. Copy that folder to start an algorithm of your own from one.

#include <shoal/program.hpp>

#include "algorithms/registry.hpp"

int main(int argc, char** argv) {
  shoal::Program program;
  for (const auto& [name, definition] : shoal::algorithms::built_in())
    program.gangs["my_" + name] = definition;
  return shoal::serve(program, argc, argv);
}
