// Files of traces. Python sees SEG-Y's or SU's trace headers, in the host's byte order.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <numeric>

#include "core/fail.hpp"
#include "core/views/layout.hpp"
#include "formats/segy/opened_file.hpp"
#include "formats/segy/trace_header.hpp"
#include "formats/trace_writer.hpp"
#include "module.hpp"
#include "tensor.hpp"

namespace lagwise::python {
namespace {

using namespace formats;
using namespace formats::segy;
using Path = std::filesystem::path;

void warn(const std::string& message) {
  const nb::gil_scoped_acquire gil;
  nb::module_::import_("lagwise._errors").attr("warn")(nb::bytes(message.c_str()));
}

WriteOptions write_options(const Path& path, const options::Texts& given) {
  const options::Settings settings(std::array{writing_options()}, given);
  return {path.string(), settings, settings.has(kOverwrite)};
}

/// Throws unless `view` has that shape and is contiguous.
template <class T>
std::span<T> values_of(const View<T, 2>& view, Shape<2> shape) {
  if (view.shape() == shape && view.memory().is_host() && (shape[1] < 2 || view.stride(1) == 1) &&
      (shape[0] < 2 || view.stride(0) == shape[1])) {
    return {view.data(), static_cast<std::size_t>(shape.size())};
  }
  fail(ErrorCode::shape_mismatch, "expected contiguous rows of shape {} on the host, but got {}",
       detail::describe(shape.extents), detail::describe(view.shape().extents));
}

/// How the headers of a source's traces are laid out, or those that are made for it.
HeaderLayout segy_layout_of(const Description* source) {
  if (const FileHeader* file = file_header_of(source)) return file->framing.layout;
  return {.has_stations = source != nullptr && source->has_headers && source->format != "su"};
}

/// Between the stored order and the host's, by the fields that Python names. It undoes itself, so
/// a vendor's fields survive a reading and a writing.
void swap_for_host(std::span<std::byte> header, const HeaderLayout& stored) {
  if (stored.order != std::endian::native) swap_trace_header(header, {.is_su = stored.is_su});
}

class Reader {
 public:
  Reader(const Path& path, const options::Texts& given)
      : source_(open_source({path.string(), {std::array{reading_options("")}, given}}, warn)) {}

  const Description& description() const { return source_->description(); }

  /// The traces, samples and header bytes of the next run, if there is one.
  std::optional<std::tuple<Index, Index, Index>> next(Index most_traces, Index most_samples) {
    const Index first = run_.end();
    source_->release(first);
    const TraceRun one = source_->find(first, 1);
    if (one.traces == 0) return std::nullopt;
    const Index fitting = most_samples / std::max<Index>(one.samples, 1);
    run_ = source_->find(first, std::clamp<Index>(fitting, 1, most_traces));
    return std::tuple(run_.traces, run_.samples, header_bytes());
  }

  void load(const Tensor& samples, const Tensor& headers) {
    const Shape<2> shape{run_.traces, run_.samples};
    const TraceRows rows{room_for(infos_, run_.traces), room_for(originals_, run_.traces),
                         samples.is_double()
                             ? Samples(values_of(samples.output<double, 2>(), shape))
                             : values_of(samples.output<float, 2>(), shape)};
    const auto bytes = std::as_writable_bytes(
        values_of(headers.output<std::uint8_t, 2>(), {run_.traces, header_bytes()}));
    source_->read(run_, rows, buffer_);
    for (Index row = 0; row < run_.traces; ++row) {
      give_header(row, bytes.subspan(row * header_bytes(), header_bytes()));
    }
  }

 private:
  Index header_bytes() const {
    return file_header_of(&description()) != nullptr ? run_.header_size : kTraceHeaderBytes;
  }

  void give_header(Index row, std::span<std::byte> header) const {
    if (const auto stored = HeaderLayout::from_code(originals_[row].layout)) {
      std::ranges::copy(originals_[row].bytes, header.begin());
      return swap_for_host(header, *stored);
    }
    const HeaderLayout layout = segy_layout_of(&description());
    const Index number = run_.first + row + 1;
    const auto [fit, what] = write_trace_header(infos_[row], nullptr, number, header, layout);
    if (fit == ScaledFields::Fit::out_of_range) {
      fail(ErrorCode::limit_exceeded, "the {} of trace {} of {} do not fit a SEG-Y header", what,
           number, description().name);
    }
    if (description().has_headers) {
      HeaderEditor(header.data(), layout.order)
          .set(trace_field::kSamples, short_count(run_.samples));
    }
    swap_for_host(header, layout);
  }

  std::unique_ptr<Source> source_;
  TraceRun run_;
  ReadBuffer buffer_;
  std::vector<TraceInfo> infos_;
  std::vector<OriginalHeader> originals_;
};

/// Python may write any number of traces and writes no trailer, so the output claims neither.
void forget_counts(Description& like) {
  const FileHeader* stored = file_header_of(&like);
  if (stored == nullptr || !stored->framing.layout.is_revision_2) return;
  FileHeader file = *stored;
  const HeaderEditor header(file.bytes.data(), file.framing.layout.order);
  header.set(binary_field::kTraces, 0);
  header.set(binary_field::kTrailers, 0);
  file.framing = {.usual = file.framing.usual, .layout = file.framing.layout};
  like.original = std::make_shared<const FileHeader>(std::move(file));
}

class Writer {
 public:
  Writer(const WriteOptions& options, bool su_headers, const OutputDescription& output)
      : layout_(su_headers ? HeaderLayout{std::endian::native, true}
                           : segy_layout_of(output.source)),
        file_(options, output, warn) {}

  bool keeps_float64() const { return file_.keeps_float64(); }

  void write(const Tensor& samples, const Tensor& headers) {
    const Index count = samples.whole(2).shape[0];
    const Shape<2> shape{count, samples.whole(2).shape[1]};
    const Index header_bytes = std::max(headers.whole(2).shape[1], kTraceHeaderBytes);
    const auto bytes =
        std::as_bytes(values_of(headers.input<std::uint8_t, 2>(), {count, header_bytes}));
    TracesToWrite traces{.infos = room_for(infos_, count),
                         .headers = room_for(originals_, count),
                         .positions = room_for(positions_, count)};
    if (samples.is_double()) {
      traces.samples = values_of(samples.input<double, 2>(), shape);
    } else {
      traces.samples = values_of(samples.input<float, 2>(), shape);
    }
    std::iota(positions_.begin(), positions_.end(), file_.traces_written());
    for (Index row = 0; row < count; ++row) {
      OriginalHeader& original = originals_[row];
      const auto given = bytes.subspan(row * header_bytes, header_bytes);
      original.layout = layout_.code();
      original.bytes.assign(given.begin(), given.end());
      swap_for_host(original.bytes, layout_);
      infos_[row] = read_trace_header(original.bytes, layout_);
    }
    file_.encode(traces, encoded_);
    file_.append(encoded_);
  }

  void finish() { file_.finish(); }

 private:
  HeaderLayout layout_;
  TraceWriter file_;
  EncodedTraces encoded_;
  std::vector<TraceInfo> infos_;
  std::vector<OriginalHeader> originals_;
  std::vector<Index> positions_;
};

void bind_reader(nb::module_& module) {
  nb::class_<Description>(module, "FileDescription")
      .def_ro("file_type", &Description::format)
      .def_ro("traces", &Description::traces)
      .def_ro("samples", &Description::samples)
      .def_ro("interval_us", &Description::interval_us)
      .def_ro("other_interval_us", &Description::other_interval_us)
      .def_ro("correlated", &Description::correlated)
      .def_ro("sample_format", &Description::sample_format)
      .def_ro("float64", &Description::float64)
      .def_prop_ro("header_bytes",
                   [](const Description& self) {
                     const FileHeader* file = file_header_of(&self);
                     return file != nullptr ? file->framing.usual.header_bytes : kTraceHeaderBytes;
                   })
      .def_prop_ro("preamble", [](const Description& self) {
        const FileHeader* file = file_header_of(&self);
        return file != nullptr ? nb::bytes(file->bytes.data(), file->bytes.size()) : nb::bytes("");
      });
  nb::class_<Reader>(module, "Reader")
      .def("__init__",
           [](Reader* self, const Path& path, const options::Texts& given) {
             const nb::gil_scoped_release unlocked;
             new (self) Reader(path, given);
           })
      .def("description", [](const Reader& self) { return self.description(); })
      .def("next", &Reader::next, WithoutGil())
      .def("load", &Reader::load, WithoutGil());
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_reader(module);
  nb::class_<Writer>(module, "Writer")
      .def("__init__",
           [](Writer* self, const Path& path, const options::Texts& given, bool su_headers,
              std::optional<Description> like, Index samples, bool one_length, bool is_double,
              std::optional<double> interval_us, std::optional<bool> correlated,
              std::vector<std::string> comments) {
             const nb::gil_scoped_release unlocked;
             if (like) {
               forget_counts(*like);
               like->one_dimensional = false;
             }
             new (self) Writer(write_options(path, given), su_headers,
                               {.source = like ? &*like : nullptr,
                                .samples = samples,
                                .one_length = one_length,
                                .interval_us = interval_us,
                                .float64 = is_double,
                                .correlated = correlated,
                                .comments = std::move(comments)});
           })
      .def("keeps_float64", &Writer::keeps_float64)
      .def("write", &Writer::write, WithoutGil())
      .def("finish", &Writer::finish, WithoutGil());
  module.def("output_type", [](const Path& path, const options::Texts& given) {
    return std::string(output_format(write_options(path, given), nullptr).name);
  });
}

}  // namespace lagwise::python
