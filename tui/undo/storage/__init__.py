"""Where snapshots and turns' logs are kept."""
