// Least-squares filters on one core.
#include "support/decon_race.hpp"

int main() { return lagwise::bench::FilterRace(lagwise::Device::cpu(1), 2'000'000).run() ? 0 : 1; }
