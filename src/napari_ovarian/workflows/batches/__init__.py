"""Many slides into one folder: jobs, resuming, child processes and the cluster."""
