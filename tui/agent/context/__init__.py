"""What a request holds: an agent's messages, their token counts, and compaction."""
