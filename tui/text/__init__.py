"""Text that needs no I/O: cleaning, masking, counting, searching, parsing."""
