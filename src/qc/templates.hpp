// The files of templates/, which the build embeds.
#pragma once

#include <string_view>

namespace lagwise::qc {

/// page.html: a format string with named fields.
extern const std::string_view kPageTemplate;
/// page.css
extern const std::string_view kStyleSheet;

}  // namespace lagwise::qc
