#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace lagwise::formats {

/// Where a writer's bytes go, in order. Without `commit` they must not pass for a complete output.
class ByteSink {
 public:
  virtual ~ByteSink() = default;

  /// What messages call it.
  virtual const std::string& name() const = 0;

  /// Before the first write: makes `rewrite_start` work if it would not, and if that is possible.
  virtual void hold_back() {}
  virtual bool can_rewrite() const { return false; }

  virtual void append(std::span<const std::byte> bytes) = 0;
  /// Only if `can_rewrite`: replaces the first bytes. Nothing may be appended afterwards.
  virtual void rewrite_start(std::span<const std::byte> /*bytes*/) {}
  virtual void commit() = 0;
};

}  // namespace lagwise::formats
