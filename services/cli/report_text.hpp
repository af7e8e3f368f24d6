#pragma once

#include <schema/client.capnp.h>

#include <string>

/// The two forms of a job's report.
namespace shoal::cli {

std::string report_json(msg::Timeline::Reader timeline);

/// A page that needs no other file. It is drawn by the scripts in report_page/.
std::string report_html(msg::Timeline::Reader timeline);

}  // namespace shoal::cli
