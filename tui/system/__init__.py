"""The operating system: files, folders, processes, threads, logs."""
