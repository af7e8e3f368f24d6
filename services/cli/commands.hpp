#pragma once

#include "cli/arguments.hpp"

/// Each is in the file of its name or its kin's, and in command_table.cpp. One that returns has succeeded;
/// one that throws an `Error` exits with its fault.
namespace shoal::cli {

void run_command(Arguments& arguments);
void submit_command(Arguments& arguments);
void check_command(Arguments& arguments);
void each_command(Arguments& arguments);
void sql_command(Arguments& arguments);

void jobs_command(Arguments& arguments);
void status_command(Arguments& arguments);
void report_command(Arguments& arguments);
void wait_command(Arguments& arguments);
void logs_command(Arguments& arguments);
void output_command(Arguments& arguments);
void cancel_command(Arguments& arguments);
void retry_command(Arguments& arguments);
void explain_command(Arguments& arguments);

void scheduler_command(Arguments& arguments);
void worker_command(Arguments& arguments);
void top_command(Arguments& arguments);
void nodes_command(Arguments& arguments);
void queues_command(Arguments& arguments);
void reload_command(Arguments& arguments);
void drain_command(Arguments& arguments);
void undrain_command(Arguments& arguments);
void revoke_command(Arguments& arguments);
void user_add_command(Arguments& arguments);
void user_renew_command(Arguments& arguments);
void user_revoke_command(Arguments& arguments);
void user_list_command(Arguments& arguments);
void simulate_command(Arguments& arguments);
void import_yarn_command(Arguments& arguments);
void completion_command(Arguments& arguments);

}  // namespace shoal::cli
