"""Reading and editing the files that configure servers."""
