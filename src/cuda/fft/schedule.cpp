#include "cuda/fft/schedule.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "core/correlation/filter_response.hpp"

namespace lagwise::cuda {
namespace {

using detail::UnitRoots;
using Exact = detail::Complex;
using Places = std::vector<int>;
/// Of a point, given its index. If there is no function, all are 1.
using Factors = std::function<Exact(int)>;

/// The fewest radices, and among those the smallest. They are in falling order.
std::vector<int> radices_of(int length, int widest = kWidestRadix) {
  if (length <= widest) return {length};
  std::vector<int> best;
  const auto cost = [](const std::vector<int>& radices) {
    return std::pair(radices.size(), std::reduce(radices.begin(), radices.end()));
  };
  for (int radix = widest; radix > 1; --radix) {
    if (length % radix != 0) continue;
    std::vector<int> radices = radices_of(length / radix, radix);
    if (radices.empty()) continue;
    radices.insert(radices.begin(), radix);
    if (best.empty() || cost(radices) < cost(best)) best = radices;
  }
  return best;
}

int cheapest_length_from(int least) {
  int best = 0, lowest = INT32_MAX;
  for (int length = least; length < least + least / 2 + 1; ++length) {
    if (!has_small_factors(length)) continue;
    const int cost = length * static_cast<int>(radices_of(length).size());
    if (cost < lowest) std::tie(best, lowest) = std::pair(length, cost);
  }
  return best;
}

/// A digit of a point's index, with the distance between its values in shared memory.
struct Digit {
  int radix;
  int stride;
};

/// The lowest first. Odd strides spread every digit over the banks. They take no padding if the
/// lowest radix is odd, and else least if it is wide.
std::vector<Digit> digits_of(int length) {
  std::vector<int> radices = radices_of(length);
  auto lowest = std::ranges::find_if(radices, [](int radix) { return radix % 2 == 1; });
  if (lowest == radices.end()) lowest = radices.begin() + (radices.size() > 1 ? 1 : 0);
  std::rotate(lowest, lowest + 1, radices.end());
  std::vector<Digit> digits;
  for (int stride = 1; !radices.empty(); radices.pop_back()) {
    digits.push_back({radices.back(), stride});
    stride = stride * radices.back() | 1;
  }
  return digits;
}

/// Of every index that these digits can spell.
Places places_of(std::span<const Digit> digits) {
  Places places{0};
  for (const Digit& digit : digits) {
    const std::size_t lower = places.size();
    for (std::size_t i = lower; i < lower * digit.radix; ++i)
      places.push_back(places[i - lower] + digit.stride);
  }
  return places;
}

struct LinePass {
  int radix;
  int stride = 0;
  int columns = 0;
  std::vector<std::pair<int, int>> butterflies;
  std::vector<Exact> weights;
  bool has_powers = false;
};

/// The transform of one row or one column.
struct Line {
  std::vector<LinePass> passes;
  Places inputs;
  Places outputs;
  int places = 0;
  bool reads_zeros = false;

  /// A forward DFT in place, which reverses the digits. Returns them as the bins have them.
  std::vector<Digit> add_dft(std::vector<Digit> todo, const Factors& factor) {
    std::vector<Digit> done;
    while (!todo.empty()) {
      const Digit digit = todo.back();
      todo.pop_back();
      const Places bins = places_of(done), rest = places_of(todo);
      const int known = static_cast<int>(bins.size()), left = static_cast<int>(rest.size());
      LinePass pass{digit.radix, digit.stride, !done.empty() ? known : factor ? left : 0};
      const UnitRoots root(Index{known} * digit.radix);
      pass.has_powers = !done.empty();
      for (int j = 0; j < digit.radix; ++j) {
        if (pass.has_powers && !std::has_single_bit(static_cast<unsigned>(j))) continue;
        for (int k = 0; k < pass.columns; ++k)
          pass.weights.push_back(done.empty() ? factor(j * left + k) : root(-j * k));
      }
      for (int i = 0; i < left; ++i) {
        for (int k = 0; k < known; ++k)
          pass.butterflies.emplace_back(bins[k] + rest[i], done.empty() ? i : k);
      }
      passes.push_back(std::move(pass));
      done.push_back(digit);
    }
    return done;
  }

  /// Pairs bins k and n - k of a real signal of 2 n samples. Nyquist gets a place of its own.
  void add_pairs(FftPass::Radix radix, Places& bins) {
    const int n = static_cast<int>(bins.size());
    bins.push_back(places++);
    LinePass pass{radix, 0, 1};
    const UnitRoots root(Index{2} * n);
    for (int k = 0; 2 * k <= n; ++k) {
      pass.butterflies.emplace_back(bins[k], bins[n - k]);
      pass.weights.push_back(radix == FftPass::kTangle ? root(k) * Exact(0, 1)
                                                       : root(-k) * Exact(0, -0.5));
    }
    passes.insert(radix == FftPass::kTangle ? passes.begin() : passes.end(), std::move(pass));
  }
};

/// The first `outputs` bins of a complex signal that is zero after its first `inputs` points.
Line complex_line(int length, bool inverse, int inputs, int outputs, const Factors& factor = {}) {
  const bool is_direct = has_small_factors(length);
  const int points = is_direct ? length : cheapest_length_from(inputs + outputs - 1);
  std::vector<Digit> digits = digits_of(points);
  Line line{.inputs = places_of(digits), .reads_zeros = inputs < points};
  line.places = line.inputs.back() + 1;
  line.inputs.resize(inputs);
  // An inverse DFT is a forward one that is read backwards.
  const auto read = [&](bool backwards) {
    const Places bins = places_of(digits);
    for (int k = 0; k < outputs; ++k)
      line.outputs.push_back(bins[backwards ? (points - k) % points : k]);
  };
  if (is_direct) {
    digits = line.add_dft(digits, factor);
    read(inverse);
    return line;
  }

  // Bluestein: since 2 j k = j^2 + k^2 - (k - j)^2, the DFT is a convolution between two chirps.
  const UnitRoots root(Index{2} * length);
  const auto chirp = [&](Index j) { return root(inverse ? j * j : -j * j); };
  std::vector<Exact> response(points);
  for (int lag = 1 - inputs; lag < outputs; ++lag)
    response[detail::modulo(-lag, points)] = std::conj(chirp(lag)) / static_cast<double>(points);
  detail::evaluate_at_unit_roots(response);
  digits = line.add_dft(digits, [&](int j) { return factor ? chirp(j) * factor(j) : chirp(j); });
  digits = line.add_dft(digits, [&](int k) { return response[k]; });
  read(true);
  LinePass last{1, 0, outputs};
  for (int k = 0; k < outputs; ++k) {
    last.butterflies.emplace_back(line.outputs[k], k);
    last.weights.push_back(chirp(k));
  }
  line.passes.push_back(std::move(last));
  return line;
}

Line real_line(int length, bool inverse) {
  const int half = length / 2;
  if (length % 2 == 0) {
    Line line = complex_line(half, inverse, half, half);
    inverse ? line.add_pairs(FftPass::kTangle, line.inputs)
            : line.add_pairs(FftPass::kUntangle, line.outputs);
    return line;
  }
  if (!inverse) {
    Line line = complex_line(length, false, length, half + 1);
    line.reads_zeros = true;  // the imaginary parts
    return line;
  }
  // The real part of the sum over half of the bins, doubled. Tangling zero frequency with itself
  // drops its imaginary part, and doubles the other.
  Line line = complex_line(length, true, half + 1, length, [](int k) { return k == 0 ? 0.5 : 2; });
  line.passes.insert(line.passes.begin(), {FftPass::kTangle, 0, 1, {{0, 0}}, {0}});
  return line;
}

/// Takes the butterflies from each bank in turn.
void spread_over_banks(std::span<Butterfly> butterflies, int banks) {
  std::vector<std::vector<Butterfly>> by_bank(banks);
  for (const Butterfly& each : butterflies) by_bank[each.place % banks].push_back(each);
  auto next = butterflies.begin();
  for (std::size_t turn = 0; next != butterflies.end(); ++turn) {
    for (const std::vector<Butterfly>& bank : by_bank) {
      if (turn < bank.size()) *next++ = bank[turn];
    }
  }
}

/// Adds the passes of lines that begin at `starts`, and whose places are `step` apart.
void add_lines(FftSchedule& schedule, const Line& line, const Places& starts, int step, int banks) {
  std::vector<Butterfly>& butterflies = schedule.butterflies;
  std::vector<Exact>& weights = schedule.weights;
  for (const LinePass& own : line.passes) {
    if (own.radix == 1 && own.columns == 0) continue;
    const int lines = static_cast<int>(starts.size());
    const int count = static_cast<int>(own.butterflies.size());
    FftPass pass{own.radix,
                 own.stride * step,
                 own.columns,
                 own.has_powers,
                 count * lines,
                 static_cast<int>(butterflies.size()),
                 static_cast<int>(weights.size())};
    const auto add = [&](int begin, int end) {
      for (const int start : starts) {
        for (int i = begin; i < end; ++i) {
          const auto [place, other] = own.butterflies[i];
          butterflies.push_back(
              {static_cast<Offset>(start + place * step),
               static_cast<Offset>(own.radix > 0 ? other : start + other * step)});
          if (own.radix <= 0) weights.push_back(own.weights[i]);
        }
      }
    };
    if (own.radix > 0) {
      add(0, count);
      spread_over_banks(std::span(butterflies).last(pass.count), banks);
      weights.insert(weights.end(), own.weights.begin(), own.weights.end());
    } else {
      add(0, 1);
      add(1, count);
      pass.columns = lines;
    }
    schedule.passes.push_back(pass);
  }
}

}  // namespace

bool has_small_factors(Index length, int largest) {
  for (int radix = 2; radix <= largest; ++radix) {
    while (length % radix == 0) length /= radix;
  }
  return length == 1;
}

std::optional<FftSchedule> schedule_fft(const detail::FftProblem& problem,
                                        detail::FftDirection direction, int most_places,
                                        int banks) {
  if (problem.spectrum().size() > most_places) return std::nullopt;
  const bool inverse = direction == detail::FftDirection::inverse;
  const int rows = static_cast<int>(problem.size[0]), length = static_cast<int>(problem.size[1]);
  const Line row =
      problem.real ? real_line(length, inverse) : complex_line(length, inverse, length, length);
  const Line column = complex_line(rows, inverse, rows, rows);
  const int pitch = row.places | 1;
  FftSchedule schedule{.places = (column.places - 1) * pitch + row.places,
                       .reads_zeros = row.reads_zeros || column.reads_zeros};
  if (schedule.places > most_places) return std::nullopt;

  // Rows meet the real signal, so they come first on the way there and last on the way back.
  Places row_starts = inverse ? column.outputs : column.inputs;
  for (int& start : row_starts) start *= pitch;
  if (!inverse) add_lines(schedule, row, row_starts, 1, banks);
  add_lines(schedule, column, inverse ? row.inputs : row.outputs, pitch, banks);
  if (inverse) add_lines(schedule, row, row_starts, 1, banks);
  if (schedule.passes.size() > kMostFftPasses) return std::nullopt;

  for (int r = 0; r < rows; ++r) {
    for (const int place : row.inputs) schedule.inputs.push_back(column.inputs[r] * pitch + place);
    for (const int place : row.outputs)
      schedule.outputs.push_back(column.outputs[r] * pitch + place);
  }
  return schedule;
}

}  // namespace lagwise::cuda
