"""What every workload needs: data, processes, timing and reporting. It uses the standard library alone."""
