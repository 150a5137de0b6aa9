#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>

#include "lagwise/error.hpp"

namespace lagwise::test {

/// Whether `action` throws an Error with that code, whose message holds every one of `phrases`.
inline testing::AssertionResult throws(const std::function<void()>& action, ErrorCode code,
                                       std::initializer_list<std::string> phrases) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.code() != code) return testing::AssertionFailure() << "wrong code for: " << message;
    for (const std::string& phrase : phrases) {
      if (message.find(phrase) != std::string::npos) continue;
      return testing::AssertionFailure() << '"' << phrase << "\" is not in: " << message;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace lagwise::test
